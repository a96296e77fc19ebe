#include "capture/agent/torch/cpu_baseline.h"

#include <unordered_map>

#include "capture/agent/runtime/emitter.h"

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
    explicit Visitor(const Census& census) : census_(census) {}

    void visit(const std::vector<std::uintptr_t>& addresses, Census::Kind kind,
               std::optional<Memory::Action> role) {
        std::size_t done = 0;
        for (; done < addresses.size() && census_.turn.goOn(); ++done) {
            const Object tensor = census_.revive(addresses[done], kind);
            if (tensor && ownsItsTensor(tensor)) visitTensor(tensor, role);
        }
        leftOut_ += addresses.size() - done;
    }

    void finish() const {
        emit(Memory{.action = Memory::BaselineEnd});
        for (const Memory& role : roles_) emit(role);
        reportBorrowed();
        const std::size_t leftOut = leftOut_ + census_.unlistedTensors;
        if (leftOut > 0) return notify(Notice::Heap, {"heap_tensors_left_out", leftOut});
        notify(Notice::Heap,
               census_.isWhole ? protocol::PackedNotice() : protocol::PackedNotice("heap_oldest_left_out"));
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

    const Census& census_;
    std::vector<Memory> roles_;
    std::unordered_map<std::int64_t, std::int64_t> borrowed_; // By address, since parameters may be tied.
    std::size_t leftOut_ = 0;
};

std::vector<std::uintptr_t> optimizerStateIn(const Census& census) {
    const Object tensorType = Object::imported("torch").attribute("Tensor");
    std::vector<std::uintptr_t> tensors;
    for (const std::uintptr_t address : census.finds[Census::Optimizer]) {
        if (!census.turn.goOn()) break;
        const Object optimizer = census.revive(address, Census::Optimizer);
        for (const auto& [parameter, state] : optimizer.instanceDict().item("state").dictItems()) {
            for (const auto& [name, value] : state.dictItems()) {
                if (value.hasExactType(tensorType)) tensors.push_back(value.address());
            }
        }
    }
    return tensors;
}

} // namespace

void send(const Census& census) {
    Visitor visitor(census);
    visitor.visit(census.finds[Census::Parameter], Census::Parameter, Memory::IsParameter);
    visitor.visit(optimizerStateIn(census), Census::Tensor, Memory::IsOptimizerState);
    visitor.visit(census.finds[Census::Tensor], Census::Tensor, std::nullopt);
    visitor.finish();
}

} // namespace vramscope::agent::cpu_baseline
