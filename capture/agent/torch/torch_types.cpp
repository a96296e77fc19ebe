#include "capture/agent/torch/torch_types.h"

#include <atomic>
#include <climits>
#include <memory>

#include "capture/agent/python/raw_objects.h"
#include "capture/agent/torch/version.h"

namespace vramscope::agent {
namespace {

using protocol::heap::NodeKind;
using python::Object;

struct JobsTorch {
    Library c10;
    std::optional<Library> cuda;
    TorchVersion version;
};

std::atomic<const JobsTorch*> jobsTorch = nullptr;

// Each class of node has a getter `_raw_saved_NAME` for each saved tensor, which only wraps the member's
// address. Called on a blank node of ours, it gives the member's offset and touches nothing of the job's.
// For a list of tensors it gives an empty tuple.
TorchTypes::Saved learnSaved(const Object& type) {
    static constexpr std::array<std::uintptr_t, 1024> kBlankNode{};
    const auto blank = reinterpret_cast<std::uintptr_t>(kBlankNode.data());
    std::array<std::uintptr_t, 4> wrapper{1, type.address(), blank};
    TorchTypes::Saved saved;
    for (const auto* getter =
             raw::read<const python_layout::Getter*>(type.address(), python_layout::kTypeGetters);
         getter != nullptr && getter->name != nullptr; ++getter) {
        if (!std::string_view(getter->name).starts_with("_raw_saved_")) continue;
        const Object member = Object::own(getter->get(wrapper.data(), getter->closure));
        if (!member) continue;
        if (member.className() == "tuple") {
            ++saved.lists;
        } else if (const auto offset = raw::read(member.address(), torch_layout::kWrapped) - blank;
                   offset < sizeof kBlankNode) {
            saved.offsets.push_back(static_cast<int>(offset));
        }
    }
    return saved;
}

void learnGraphs(TorchTypes& types) {
    using namespace torch_layout;
    types.sizeOfNode = INT_MAX;
    for (const Object& type : TorchTypes::graphTypes()) {
        types.kinds[type.address()] = NodeKind::GraphObject;
        types.nodes = raw::sizeOfInstances(type.address()) == kWrapped + kSharedNodes.pointerSize
                          ? kSharedNodes
                          : kCountedNodes;
        TorchTypes::Saved saved = learnSaved(type);
        for (const int offset : saved.offsets) types.sizeOfNode = std::min(types.sizeOfNode, offset);
        if (saved.lists > 0 || !saved.offsets.empty())
            types.savedByClass[std::string(raw::nameOfType(type.address()))] = std::move(saved);
    }
    types.savedType = Object::imported("torch._C").global("_autograd").global("SavedTensor").address();
    types.kinds[types.savedType] = NodeKind::SavedObject;
    // A matrix product saves its two factors, and some sizes.
    if (const std::vector<int>& factors = types.savedByClass["BmmBackward0"].offsets; factors.size() == 2)
        types.sizeOfSaved = std::abs(factors[1] - factors[0]);
}

} // namespace

void TorchTypes::prepare(const TorchLibraries& libraries) {
    if (jobsTorch == nullptr)
        jobsTorch =
            new JobsTorch{libraries.c10, Library::find("libtorch_cuda.so"), TorchVersion(libraries.cpu)};
}

std::vector<Object> TorchTypes::graphTypes() {
    std::vector<Object> types;
    for (auto& [name, type] : Object::imported("torch._C").global("_functions").instanceDict().dictItems()) {
        if (raw::hasFlag(raw::typeOf(type.address()), python_layout::kIsType) &&
            !raw::hasFlag(type.address(), python_layout::kIsHeapType))
            types.push_back(std::move(type));
    }
    return types;
}

const TorchTypes* TorchTypes::find() {
    using namespace torch_layout;
    static const TorchTypes* known = nullptr;
    const JobsTorch* torch = jobsTorch;
    if (known != nullptr || torch == nullptr || !torch->version.mayBeTested()) return known;
    const Object core = Object::imported("torch._C");
    const std::array<std::pair<Object, NodeKind>, 6> classes{{
        {core.global("TensorBase"), NodeKind::TensorObject},
        {core.global("_FunctionBase"), NodeKind::ContextObject},
        {core.global("StorageBase"), NodeKind::StorageObject},
        {Object::imported("torch.nn").global("Parameter"), NodeKind::ParameterObject},
        {Object::imported("torch.nn").global("Module"), NodeKind::Module},
        {Object::imported("torch.optim").global("Optimizer"), NodeKind::Optimizer},
    }};
    auto types = std::make_unique<TorchTypes>(TorchTypes{torch->c10, torch->cuda});
    for (const auto& [type, kind] : classes) {
        if (!type) return nullptr;
        types->kinds[type.address()] = kind;
    }
    const std::ptrdiff_t size = raw::sizeOfInstances(classes[0].first.address());
    if (size != kSizeOfTensorObject && size != kSizeOfBorrowingTensorObject) return nullptr;
    types->objectsMayBorrow = size == kSizeOfBorrowingTensorObject;
    types->sizeOfContext = static_cast<int>(raw::sizeOfInstances(classes[1].first.address()));
    const Object hasNewStrings = core.global("_GLIBCXX_USE_CXX11_ABI");
    types->sizeOfString = !hasNewStrings || hasNewStrings.isTrue() ? 32 : 8;
    if (torch->version.isChecked()) learnGraphs(*types);
    return known = types.release();
}

NodeKind TorchTypes::kindOf(std::uintptr_t type) const {
    const auto found = kinds.find(type);
    return found != kinds.end() ? found->second : NodeKind::Object;
}

} // namespace vramscope::agent
