#include "capture/agent/torch/operator_inputs.h"

#include <algorithm>
#include <vector>

#include "capture/agent/runtime/fork_guard.h"
#include "capture/agent/runtime/safe_read.h"

namespace vramscope::agent::operator_inputs {
namespace {

constexpr std::size_t kMostInputs = 32;

struct Torch {
    std::vector<std::vector<std::int64_t>> (*sizesOf)(const RecordFunction*, bool flattenLists);
    std::vector<std::string> (*typesOf)(const RecordFunction*);
    std::string (*print)(const ValueVector&);
    bool (*isPythonSubclass)(const Value* tensor);
    SymbolicSizes (*symbolicSizesOf)(const void* tensorImpl);
} torch;

/// Asking for a symbolic size fixes it, which makes torch.compile compile again for every shape. A subclass
/// would run Python.
bool hasPlainShape(const Value& value) {
    if (value.tag != kTensorTag) return true;
    if (torch.isPythonSubclass(&value)) return false;
    const SymbolicSizes sizes = torch.symbolicSizesOf(value.tensorImpl);
    return std::all_of(sizes.first, sizes.first + sizes.count, [](std::int64_t size) { return size >= 0; });
}

std::string printed(const Value* value) {
    const std::string list = torch.print({value, value + 1, value + 1}); // ["True"]
    return list.size() > 4 ? list.substr(2, list.size() - 4) : "";
}

std::string describeOrThrow(const RecordFunction* call, Values values, bool withValues) {
    if (!std::all_of(values.first, values.first + values.count, hasPlainShape)) return {};
    const auto sizes = torch.sizesOf(call, false);
    std::vector<std::string> types =
        torch.typesOf != nullptr ? torch.typesOf(call) : std::vector<std::string>();
    types.resize(sizes.size());
    std::string text;
    for (std::size_t i = 0; i < std::min(sizes.size(), kMostInputs); ++i) {
        const std::string& type = types[i];
        // Only these types are printed, since printing a tensor would wait for the GPU.
        const bool isValue = type == "Int" || type == "Bool" || type == "Double" || type == "GenericList";
        if (!sizes[i].empty() || (!type.empty() && (type[0] < 'A' || type[0] > 'Z'))) {
            text += type.empty() ? "?[" : type + "[";
            for (const std::int64_t size : sizes[i]) text.append(std::to_string(size)) += ',';
            text += ']';
        } else if (isValue && withValues && values.count == sizes.size() && torch.print != nullptr) {
            for (const char letter : printed(values.first + i)) {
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
        torchCpu.bind(torch.sizesOf, "_ZN5torch8profiler4impl10inputSizesERKN2at14RecordFunctionEb") &&
            torchCpu.bind(torch.isPythonSubclass, "_ZN2at4impl19tensor_has_dispatchERKNS_6TensorE") &&
            torchCpu.bind(torch.symbolicSizesOf, "_ZNK3c1010TensorImpl16sym_sizes_customEv"),
        torchCpu.bind(torch.typesOf, "_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE") &&
            torchCpu.bind(
                torch.print,
                "_ZN5torch8profiler4impl15ivalueListToStrB5cxx11ERKSt6vectorIN3c106IValueESaIS4_EE")};
}

std::string describe(const RecordFunction* call, Values values, bool withValues) {
    try {
        return describeOrThrow(call, values, withValues);
    } catch (const std::exception&) {
        return {};
    }
}

// The call goes through the C functions that compiled models use, which PyTorch keeps stable.
void callTestOperator(const Library& torchCpu, const void*& tensorImpl) {
    using Handle = const void**;
    int (*fromBlob)(void*, std::int64_t, const std::int64_t*, const std::int64_t*, std::int64_t, int, int,
                    int, Handle*) = nullptr;
    int (*floatType)() = nullptr, (*cpuDevice)() = nullptr, (*zero)(Handle) = nullptr,
        (*destroy)(Handle) = nullptr;
    if (!torchCpu.bind(fromBlob, "aoti_torch_create_tensor_from_blob") ||
        !torchCpu.bind(floatType, "aoti_torch_dtype_float32") ||
        !torchCpu.bind(cpuDevice, "aoti_torch_device_type_cpu") || !torchCpu.bind(zero, "aoti_torch_zero_") ||
        !torchCpu.bind(destroy, "aoti_torch_delete_tensor_object"))
        return;
    constexpr std::array<std::int64_t, 2> kSizes{3, 5}, kStrides{5, 1};
    std::array<float, 15> data{};
    Handle tensor = nullptr;
    const std::lock_guard lock(forkGuard()); // The dispatcher takes locks of its own.
    if (fromBlob(data.data(), 2, kSizes.data(), kStrides.data(), 0, floatType(), cpuDevice(), 0, &tensor) !=
        0)
        return;
    tensorImpl = *tensor;
    zero(tensor);
    destroy(tensor);
}

bool areTestInputs(const RecordFunction* call, Values values, const void* tensorImpl) {
    const auto first = readSafely<Value>(reinterpret_cast<std::uintptr_t>(values.first));
    return values.count == 1 && first && first->tensorImpl == tensorImpl && first->tag == kTensorTag &&
           describe(call, values, false).ends_with("[3,5,], ");
}

} // namespace vramscope::agent::operator_inputs
