#include "capture/agent/torch/data_flow.h"

#include <charconv>
#include <optional>
#include <span>

#include "capture/agent/torch/tensor_layout.h"
#include "core/torch/element_types.h"

namespace vramscope::agent::data_flow {
namespace {

using namespace torch_layout;
using protocol::Tensors;

struct Torch {
    bool (*isPythonSubclass)(const Value* tensor);
    SymbolicSizes (*sizesOf)(const void* tensorImpl);
    SymbolicSizes (*stridesOf)(const void* tensorImpl);
    bool (*needsGradient)(const void* tensorImpl);
    int (*typeOf)(const Value* tensor, std::int32_t* type);
    bool (*isTensorList)(const Value*);
    bool (*isOptionalTensorList)(const Value*);
} torch;

/// "f32[4,8]/[8,1]", written without an allocation.
class LayoutText {
public:
    static constexpr std::size_t kMostDimensions = 12;

    LayoutText(std::string_view type, SymbolicSizes sizes, SymbolicSizes strides) {
        end_ = std::copy(type.begin(), type.end(), end_);
        append(sizes);
        *end_++ = '/';
        append(strides);
    }
    std::string_view view() const { return {letters_.data(), end_}; }

private:
    void append(SymbolicSizes numbers) {
        *end_++ = '[';
        for (std::size_t i = 0; i < numbers.count; ++i) {
            if (i > 0) *end_++ = ',';
            end_ = std::to_chars(end_, letters_.end(), numbers.first[i]).ptr;
        }
        *end_++ = ']';
    }

    std::array<char, 32 + 2 * kMostDimensions * 21> letters_;
    char* end_ = letters_.data();
};

/// Nothing for a tensor without memory of its own. A subclass would run Python if it were asked, and the
/// plain tensors inside it get operators of their own.
std::optional<Tensors::Tensor> describe(ThreadLog& log, const Value& value, std::size_t position) {
    const auto* head = static_cast<const TensorHead*>(value.tensorImpl);
    if (value.tag != kTensorTag || head->storage == 0 || torch.isPythonSubclass(&value)) return std::nullopt;
    const auto* storage = reinterpret_cast<const StorageHead*>(head->storage);
    if (storage->data == 0) return std::nullopt;
    const SymbolicSizes sizes = torch.sizesOf(head), strides = torch.stridesOf(head);
    std::int32_t type = -1;
    const bool hasLayout = sizes.count <= LayoutText::kMostDimensions && sizes.count == strides.count &&
                           torch.typeOf(&value, &type) == 0;
    return Tensors::Tensor{
        .address = storage->data,
        .layout = hasLayout ? log.intern(LayoutText(elementTypeOf(type).name, sizes, strides).view()) : 0,
        .deviceType = storage->device.type,
        .device = storage->device.index,
        .position = static_cast<std::uint8_t>(std::min<std::size_t>(position, UINT8_MAX)),
        .needsGradient = torch.needsGradient(head)};
}

} // namespace

bool bind(const Library& torchCpu) {
    return torchCpu.bind(torch.isPythonSubclass, "_ZN2at4impl19tensor_has_dispatchERKNS_6TensorE") &&
           torchCpu.bind(torch.sizesOf, "_ZNK3c1010TensorImpl16sym_sizes_customEv") &&
           torchCpu.bind(torch.stridesOf, "_ZNK3c1010TensorImpl18sym_strides_customEv") &&
           torchCpu.bind(torch.needsGradient, "_ZNK3c1010TensorImpl13requires_gradEv") &&
           torchCpu.bind(torch.typeOf, "aoti_torch_get_dtype") &&
           torchCpu.bind(torch.isTensorList, "_ZNK3c106IValue12isTensorListEv") &&
           torchCpu.bind(torch.isOptionalTensorList, "_ZNK3c106IValue20isOptionalTensorListEv");
}

void write(ThreadLog& log, Values values, bool areResults) {
    std::array<Tensors::Tensor, 64> batch;
    std::size_t count = 0;
    const auto flush = [&] {
        if (count > 0)
            log.write(Tensors{areResults},
                      {reinterpret_cast<const char*>(batch.data()), count * sizeof batch[0]});
        count = 0;
    };
    for (std::size_t position = 0; position < values.count; ++position) {
        std::span<const Value> items(values.first + position, 1);
        if (items[0].tag != kTensorTag &&
            (torch.isTensorList(items.data()) || torch.isOptionalTensorList(items.data()))) {
            const auto* list = static_cast<const ListHead*>(items[0].tensorImpl);
            items = {list->items.first, list->items.last};
        }
        for (const Value& item : items) {
            if (const auto tensor = describe(log, item, position)) batch[count++] = *tensor;
            if (count == batch.size()) flush();
        }
    }
    flush();
}

} // namespace vramscope::agent::data_flow
