#include "core/store/notice.h"

#include "core/base/notice_codes.h"

namespace vramscope {

Notice::Notice(const NoticeCode& listed, std::vector<Argument> values)
    : code(listed.name()), arguments(std::move(values)) {}

Notice Notice::received(std::string code, std::vector<Argument> values) {
    Notice notice("text", std::move(values));
    notice.code = std::move(code);
    return notice;
}

Notice Notice::verbatim(std::string text) {
    return {"text", {std::move(text)}};
}

} // namespace vramscope
