#include "core/analysis/memory/site.h"

#include "core/torch/frames.h"

namespace vramscope {

Site siteOfFrame(const Recording& recording, const StackNode& frame) {
    const std::string_view file = recording.text(frame.file), function = recording.text(frame.function);
    if (isPythonFrame(file, frame.line))
        return {Site::Kind::Python, std::string(file), std::string(function), std::max(0, frame.line)};
    return {Site::Kind::Native, std::string(file), shortNativeName(function)};
}

} // namespace vramscope
