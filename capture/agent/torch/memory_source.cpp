#include <utility>

#include "capture/agent/runtime/emitter.h"
#include "capture/agent/torch/cpu_memory_hooks.h"
#include "capture/agent/torch/cuda_memory_hooks.h"
#include "capture/agent/torch/sources.h"

namespace vramscope::agent {
namespace {

class MemorySource final : public Source {
public:
    void poll(const Situation& situation) override {
        if (!situation.torch) return;
        if (!hasGpuHooks_) hasGpuHooks_ = hookGpuAllocator(*situation.torch);
        cuda_memory_hooks::noticeReplacement();
        if (std::exchange(hasCpuHooks_, true)) return;
        cpu_memory_hooks::install(situation.torch->c10);
        if (situation.isFromStart) emit(protocol::Signal{protocol::Signal::TorchStartsHere});
    }

    void stop(Ending ending) override {
        if (ending != Ending::JobExits) cuda_memory_hooks::noticeReplacement();
        afterFork();
    }

    void afterFork() override { *this = {}; }

private:
    bool hookGpuAllocator(const TorchLibraries& torch) {
        const std::uint64_t loads = Library::loadCount();
        if (std::exchange(librariesSeen_, loads) == loads) return false;
        for (const auto& [fileName, name] : support::kOtherGpus) {
            const auto library = Library::find(fileName);
            if (!library) continue;
            cuda_memory_hooks::installForOtherGpu(torch.c10, *library, name);
            return true;
        }
        if (const auto c10Cuda = Library::find("libc10_cuda.so")) {
            cuda_memory_hooks::install(torch.c10, *c10Cuda, TorchVersion(torch.cpu));
            return true;
        }
        return false;
    }

    bool hasCpuHooks_ = false, hasGpuHooks_ = false;
    std::uint64_t librariesSeen_ = 0;
};

} // namespace

Source& memorySource() {
    static MemorySource source;
    return source;
}

} // namespace vramscope::agent
