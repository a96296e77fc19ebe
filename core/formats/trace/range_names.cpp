#include "core/formats/trace/range_names.h"

#include <charconv>

#include "core/base/text.h"
#include "core/torch/names.h"

namespace vramscope::trace {

RangeName::RangeName(std::string_view text) : name(text) {
    constexpr std::string_view kSequence = ", seq = ";
    for (std::size_t comma = text.find(','); comma != std::string_view::npos;
         comma = text.find(',', comma + 1)) {
        const std::string_view rest = text.substr(comma);
        if (rest.starts_with(kSequence)) {
            std::from_chars(rest.data() + kSequence.size(), rest.data() + rest.size(), sequence);
        } else if (!rest.starts_with(", op_id = ") && !rest.starts_with(", sizes = [")) {
            continue;
        }
        name = text.substr(0, comma);
        break;
    }
    const bool isPyTorchs = name.size() < text.size();
    isBackward = isPyTorchs && (name.starts_with(kNodeWrapper) || isBackwardNodeName(name));
    // The ranges of record_function() have an op_id too, but no namespace and no sequence number.
    isOperator = name.starts_with("aten::") || isBackward ||
                 (isPyTorchs && (sequence != kNoId || (contains(name, "::") && !name.starts_with("FSDP::"))));
}

void RangeName::describe(Call& call) const {
    call.kind = isOperator ? CallKind::Operator : CallKind::Range;
    call.number = isOperator ? sequence : kNoId;
    call.forwardThread = isBackward ? 1 : 0; // The text does not say which, so it is taken for the busiest.
}

} // namespace vramscope::trace
