#pragma once

#include <unordered_map>

#include "capture/agent/runtime/page_copies.h"
#include "capture/agent/torch/torch_types.h"

namespace vramscope::agent {

/// Tells what one of PyTorch's C++ objects is from its vtable, by way of the compiler's type information.
/// That is also the test of every pointer that a census follows.
class NativeClasses {
public:
    enum class Family : std::uint8_t { Unknown, Tensor, Storage, Autograd, Node, PythonHooks };
    struct Class {
        Family family = Family::Unknown;
        bool isSparse = false, isView = false, accumulates = false, copiesSlices = false;
        const TorchTypes::Saved* saved = nullptr;
    };

    explicit NativeClasses(const TorchTypes& types) : types_(types) {}

    const Class& of(std::uintptr_t vtable);

private:
    Class describe(std::uintptr_t vtable) const;

    const TorchTypes& types_;
    std::unordered_map<std::uintptr_t, Class> known_;
};

} // namespace vramscope::agent
