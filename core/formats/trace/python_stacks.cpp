#include "core/formats/trace/python_stacks.h"

#include <charconv>

#include "core/base/text.h"
#include "core/torch/names.h"

namespace vramscope::trace {

std::string PythonStacks::withPathRestored(std::string_view text) {
    constexpr std::string_view kControls = "\b\f\n\r\t";
    const std::size_t pathEnd = text.find(".py(");
    if (pathEnd == std::string_view::npos || text.find_first_of(kControls) > pathEnd)
        return std::string(text);
    ++mangledPaths_;
    std::string restored;
    for (const char letter : text.substr(0, pathEnd)) {
        const std::size_t control = kControls.find(letter);
        restored +=
            control == std::string_view::npos ? std::string{letter} : std::string{'\\', "bfnrt"[control]};
    }
    return restored.append(text.substr(pathEnd));
}

StackNode PythonStacks::frameOf(std::string_view text) {
    const std::size_t close = text.rfind("): ");
    const std::size_t open = close == std::string_view::npos ? close : text.rfind('(', close);
    StackNode frame;
    if (open == std::string_view::npos ||
        std::from_chars(text.data() + open + 1, text.data() + close, frame.line).ptr != text.data() + close) {
        // "<built-in method mm of type object at 0x7f...>" would differ from run to run.
        const std::size_t address =
            text.starts_with("<built-in") ? text.rfind(" at 0x") : std::string_view::npos;
        return {.function = address == std::string_view::npos
                                ? symbols_.string(text)
                                : symbols_.string(std::string(text.substr(0, address)) + ">")};
    }
    frame.file = symbols_.string(text.substr(0, open));
    frame.function = symbols_.string(text.substr(close + 3));
    return frame;
}

PythonStacks::Call PythonStacks::callNamed(StringId name) {
    if (const auto known = calls_.find(name.raw()); known != calls_.end()) return known->second;
    const std::string text = withPathRestored(recording_.text(name));
    Call call{symbols_.string(text)};
    if (text.starts_with(kModuleCallPrefix)) {
        const std::string_view instance = std::string_view(text).substr(kModuleCallPrefix.size());
        const std::size_t last = instance.find_last_not_of("0123456789");
        const bool isNumbered = last != std::string_view::npos && instance[last] == '_';
        call.module = symbols_.addModule(symbols_.string(isNumbered ? instance.substr(0, last) : instance));
        symbols_.nameModule(call.module, symbols_.string(instance), {});
    } else {
        call.frame = frameOf(text);
    }
    return calls_[name.raw()] = call;
}

StackId PythonStacks::stackOf(StringId joinedFrames) {
    if (const auto known = stacks_.find(joinedFrames.raw()); known != stacks_.end()) return known->second;
    StackId stack;
    for (std::string_view rest = recording_.text(joinedFrames); !rest.empty();) {
        const std::size_t start = rest.rfind(';') + 1;
        if (start < rest.size()) {
            StackNode frame = frameOf(withPathRestored(rest.substr(start)));
            frame.parent = stack;
            stack = symbols_.stack(frame);
        }
        rest = rest.substr(0, std::max<std::size_t>(1, start) - 1);
    }
    return stacks_[joinedFrames.raw()] = stack;
}

} // namespace vramscope::trace
