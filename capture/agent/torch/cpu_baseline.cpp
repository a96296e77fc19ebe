#include "capture/agent/torch/cpu_baseline.h"

#include <unordered_map>

#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/young_blocks.h"
#include "capture/agent/torch/tensor_graph.h"

namespace vramscope::agent::cpu_baseline {
namespace {

using protocol::Memory;
using protocol::Notice;
using python::Object;

/// In older PyTorch (2.4, 2.8), a tensor that only C++ refers to keeps its Python object, which then merely
/// borrows it. Another thread can destroy such a tensor while we look. The flag is the object's first field;
/// later versions have an aligned pointer there, whose low byte is never 1.
bool ownsItsTensor(const Object& tensor) {
    constexpr std::size_t kFirstField = 16;
    return reinterpret_cast<const char*>(tensor.address())[kFirstField] != 1;
}

std::int64_t numberFrom(const Object& object, const char* method) {
    return object.attribute(method).call().integer().value_or(0);
}

// None of its calls runs bytecode, so the GIL is not given up in the middle of a tensor. `.grad` is left
// alone: zero_grad() gives up the GIL while that field still points to the dying gradient.
class Visitor {
public:
    explicit Visitor(const FoundObjects& found) : found_(found) {}

    void visit(const std::vector<std::uintptr_t>& addresses, FoundObjects::Kind kind,
               std::optional<Memory::Action> role) {
        // Asking a tensor for its storage leaves a Python object behind, and a million of those would set off
        // the job's collector.
        constexpr std::size_t kMostAsked = 30'000;
        std::size_t done = 0;
        for (; done < std::min(addresses.size(), kMostAsked) && found_.turn.goOn(); ++done) {
            const Object tensor = found_.revive(addresses[done], kind);
            if (tensor && ownsItsTensor(tensor)) visitTensor(tensor, role);
        }
        leftOut_ += addresses.size() - done;
    }

    /// Reads the tensors as bare memory, which also finds gradients and what autograd has saved.
    void read(const TorchTypes& types) {
        using protocol::heap::NodeKind;
        constexpr std::size_t kMostBytes = std::size_t{64} << 20;
        Allowance allowance{kMostBytes};
        TensorGraph graph(types, allowance, nullptr, [](const protocol::heap::Storage& storage) {
            if (storage.deviceType == 0 && storage.home == protocol::heap::Storage::Allocator)
                emit(Memory{.address = storage.data,
                            .size = storage.bytes,
                            .requested = storage.bytes,
                            .action = Memory::BaselineBlock});
        });
        Turn& turn = found_.turn;
        std::uint64_t yields = turn.yields();
        const auto goOn = [&] {
            const bool mayGoOn = turn.goOn() && !allowance.isSpent;
            if (std::exchange(yields, turn.yields()) != turn.yields()) graph.pages().forget();
            return mayGoOn;
        };
        for (const auto& [kind, node] : {std::pair(FoundObjects::Parameter, NodeKind::ParameterObject),
                                         {FoundObjects::Tensor, NodeKind::TensorObject},
                                         {FoundObjects::Subclass, NodeKind::TensorObject},
                                         {FoundObjects::Storage, NodeKind::StorageObject},
                                         {FoundObjects::Context, NodeKind::ContextObject},
                                         {FoundObjects::Graph, NodeKind::GraphObject}}) {
            const std::vector<std::uintptr_t>& addresses = found_.finds[kind];
            std::size_t done = 0;
            for (; done < addresses.size() && goOn(); ++done) {
                if (const Object object = found_.revive(addresses[done], kind, &graph.pages()))
                    graph.addObject(object.address(), node);
                while (turn.isBrief() && graph.hasTensorsToRead() && graph.step()) {
                }
            }
            leftOut_ += addresses.size() - done;
        }
        std::optional<python::WithoutGil> released;
        if (!turn.isBrief()) released.emplace();
        while ((released ? !turn.isInterrupted() : goOn()) && graph.step()) {
        }
    }

    void finish() const {
        emit(Memory{.action = Memory::BaselineEnd});
        for (const Memory& role : roles_) emit(role);
        reportBorrowed();
        const std::size_t leftOut = leftOut_ + found_.unlistedTensors;
        if (leftOut > 0) return notify(Notice::Heap, {"heap_tensors_left_out", leftOut});
        notify(Notice::Heap,
               found_.isWhole ? protocol::PackedNotice() : protocol::PackedNotice("heap_oldest_left_out"));
    }

private:
    void visitTensor(const Object& tensor, std::optional<Memory::Action> role) {
        const bool isOnCpu = tensor.attribute("is_cpu").isTrue();
        if (!isOnCpu && !(role && tensor.attribute("is_cuda").isTrue())) return;
        const Object storage = tensor.attribute("untyped_storage").call();
        const auto address = static_cast<std::uint64_t>(numberFrom(storage, "data_ptr"));
        if (address == 0) return;
        if (role) {
            const auto device =
                static_cast<std::int16_t>(isOnCpu ? Memory::kCpu : numberFrom(tensor, "get_device"));
            roles_.push_back({.address = address, .device = device, .action = *role});
        }
        if (!isOnCpu) return;
        // Borrowed memory (NumPy's, a mapped file's) is not resizable, and we would never see it freed.
        if (storage.attribute("resizable").call().isTrue()) {
            const std::int64_t size = numberFrom(storage, "nbytes");
            if (size != 0)
                emit(Memory{
                    .address = address, .size = size, .requested = size, .action = Memory::BaselineBlock});
        } else if (role == Memory::IsParameter) {
            borrowed_[numberFrom(tensor, "data_ptr")] = tensor.attribute("nbytes").integer().value_or(0);
        }
    }

    /// Parameters can live in borrowed memory, as after loading safetensors. Without a notice, the totals
    /// would then look impossibly small.
    void reportBorrowed() const {
        std::int64_t bytes = 0;
        for (const auto& [address, size] : borrowed_) bytes += size;
        constexpr std::int64_t kWorthANotice = 1 << 20;
        if (bytes >= kWorthANotice) notify(Notice::CpuMemory, {"cpu_borrowed", bytes});
    }

    const FoundObjects& found_;
    std::vector<Memory> roles_;
    std::unordered_map<std::int64_t, std::int64_t> borrowed_; // By address, since parameters may be tied.
    std::size_t leftOut_ = 0;
};

std::vector<std::uintptr_t> optimizerStateIn(const FoundObjects& found) {
    const Object tensorType = Object::imported("torch").attribute("Tensor");
    std::vector<std::uintptr_t> tensors;
    for (const std::uintptr_t address : found.finds[FoundObjects::Optimizer]) {
        if (!found.turn.goOn()) break;
        const Object optimizer = found.revive(address, FoundObjects::Optimizer);
        for (const auto& [parameter, state] : optimizer.instanceDict().item("state").dictItems()) {
            for (const auto& [name, value] : state.dictItems()) {
                if (value.hasExactType(tensorType)) tensors.push_back(value.address());
            }
        }
    }
    return tensors;
}

} // namespace

void send(const FoundObjects& found) {
    const young_blocks::Suspension suspension;
    emit(Memory{.action = Memory::BaselineStart});
    Visitor visitor(found);
    visitor.visit(found.finds[FoundObjects::Parameter], FoundObjects::Parameter, Memory::IsParameter);
    visitor.visit(optimizerStateIn(found), FoundObjects::Tensor, Memory::IsOptimizerState);
    if (const TorchTypes* types = found.walk.knowsLayout() ? TorchTypes::find() : nullptr) {
        visitor.read(*types);
    } else {
        visitor.visit(found.finds[FoundObjects::Tensor], FoundObjects::Tensor, std::nullopt);
    }
    visitor.finish();
}

} // namespace vramscope::agent::cpu_baseline
