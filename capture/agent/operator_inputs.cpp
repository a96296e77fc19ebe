#include "capture/agent/operator_inputs.h"

#include <vector>

namespace vramscope::agent::operator_inputs {
namespace {

constexpr std::size_t kValueBytes = 16; // Of a c10::IValue.
constexpr std::size_t kMostInputs = 32;

/// A std::vector<c10::IValue> that owns nothing.
struct ValueVector {
    const char *first, *last, *capacity;
};

struct Torch {
    std::vector<std::vector<std::int64_t>> (*sizesOf)(const RecordFunction*, bool flattenLists);
    std::vector<std::string> (*typesOf)(const RecordFunction*);
    std::string (*print)(const ValueVector&);
} torch;

std::string printed(const char* value) {
    const std::string list = torch.print({value, value + kValueBytes, value + kValueBytes}); // ["True"]
    return list.size() > 4 ? list.substr(2, list.size() - 4) : "";
}

std::string describeOrThrow(const RecordFunction* call, Values values) {
    const auto sizes = torch.sizesOf(call, false);
    std::vector<std::string> types =
        torch.typesOf != nullptr ? torch.typesOf(call) : std::vector<std::string>();
    types.resize(sizes.size());
    std::string text;
    for (std::size_t i = 0; i < std::min(sizes.size(), kMostInputs); ++i) {
        const std::string& type = types[i];
        // Only these, since printing a tensor would wait for the GPU.
        const bool isValue = type == "Int" || type == "Bool" || type == "Double" || type == "GenericList";
        if (!sizes[i].empty() || (!type.empty() && (type[0] < 'A' || type[0] > 'Z'))) {
            text += type.empty() ? "?[" : type + "[";
            for (const std::int64_t size : sizes[i]) text.append(std::to_string(size)) += ',';
            text += ']';
        } else if (isValue && values.count == sizes.size() && torch.print != nullptr) {
            for (const char letter : printed(values.first + i * kValueBytes)) {
                if (letter != ' ') text += letter;
            }
        }
        text += ", ";
    }
    return text;
}

} // namespace

Support bind(const Library& torchCpu) {
    // A build with the old ABI of std::string lacks these two names.
    return {
        torchCpu.bind(torch.sizesOf, "_ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb"),
        torchCpu.bind(torch.typesOf, "_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE") &&
            torchCpu.bind(
                torch.print,
                "_ZN5torch8profiler4impl15ivalueListToStrB5cxx11ERKSt6vectorIN3c106IValueESaIS4_EE")};
}

std::string describe(const RecordFunction* call, Values values) {
    // A tensor subclass may work out its shape with operators of its own.
    thread_local bool isDescribing = false;
    if (isDescribing) return {};
    isDescribing = true;
    std::string text;
    try {
        text = describeOrThrow(call, values);
    } catch (const std::exception&) {
        text.clear();
    }
    isDescribing = false;
    return text;
}

} // namespace vramscope::agent::operator_inputs
