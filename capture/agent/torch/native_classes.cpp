#include "capture/agent/torch/native_classes.h"

namespace vramscope::agent {
namespace {

std::uintptr_t wordAt(std::uintptr_t address) {
    return readSafely<std::uintptr_t>(address).value_or(0);
}

/// The start of the mangled name.
std::string nameInTypeInfo(std::uintptr_t typeInfo) {
    const auto bytes = readSafely<std::array<char, 160>>(wordAt(typeInfo + 8));
    return bytes ? std::string(bytes->data(), strnlen(bytes->data(), bytes->size())) : "";
}

/// The first base follows the name, or else two counts that are no address.
std::uintptr_t firstBaseIn(std::uintptr_t typeInfo) {
    const std::uintptr_t base = wordAt(typeInfo + 16);
    return wordAt(base) != 0 ? base : wordAt(typeInfo + 24);
}

} // namespace

const NativeClasses::Class& NativeClasses::of(std::uintptr_t vtable) {
    static constexpr Class kUnknown;
    constexpr std::size_t kMostKnown = 20'000; // Freed memory can look like any number of vtables.
    if (const auto found = known_.find(vtable); found != known_.end()) return found->second;
    const Class described = describe(vtable);
    if (described.family == Family::Unknown && known_.size() > kMostKnown) return kUnknown;
    return known_[vtable] = described;
}

NativeClasses::Class NativeClasses::describe(std::uintptr_t vtable) const {
    constexpr int kDeepest = 6;
    constexpr std::string_view kGenerated = "N5torch8autograd9generated";
    constexpr std::array<std::pair<std::string_view, Family>, 5> kFamilies{{
        {"N3c1010TensorImplE", Family::Tensor},
        {"N3c1011StorageImplE", Family::Storage},
        {"N5torch8autograd12AutogradMetaE", Family::Autograd},
        {"N5torch8autograd4NodeE", Family::Node},
        {"N5torch8autograd20PySavedVariableHooksE", Family::PythonHooks},
    }};
    std::uintptr_t typeInfo = wordAt(vtable - 8);
    const std::string name = nameInTypeInfo(typeInfo);
    Class result{.isSparse = name.starts_with("N2at") && name.find("Sparse") != std::string::npos,
                 .isView = name == "N5torch8autograd22DifferentiableViewMetaE",
                 .accumulates = name == "N5torch8autograd14AccumulateGradE",
                 .copiesSlices = name == "N5torch8autograd10CopySlicesE"};
    for (int depth = 0; depth < kDeepest && typeInfo != 0 && result.family == Family::Unknown; ++depth) {
        const auto* found =
            std::ranges::find(kFamilies, nameInTypeInfo(typeInfo), &decltype(kFamilies)::value_type::first);
        if (found != kFamilies.end()) result.family = found->second;
        typeInfo = firstBaseIn(typeInfo);
    }
    if (name.starts_with(kGenerated)) {
        const std::size_t start =
            std::min(name.size() - 1, name.find_first_not_of("0123456789", kGenerated.size()));
        const auto found = types_.savedByClass.find(name.substr(start, name.size() - start - 1));
        if (found != types_.savedByClass.end()) result.saved = &found->second;
    } else if (name.starts_with("N5torch8autograd7CppNode")) {
        static const auto* const kOneList = new TorchTypes::Saved{.lists = 1};
        result.saved = kOneList;
    }
    return result;
}

} // namespace vramscope::agent
