#include "capture/agent/cuda/raw_buffers.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "capture/agent/cuda/cupti_api.h"

namespace vramscope::agent {

RawBuffers::RawBuffers() {
    const char* folder = std::getenv("VRAMSCOPE_KEEP_CUPTI");
    if (folder != nullptr && *folder != '\0') stem_ = folder + ("/cupti-" + std::to_string(getpid()));
}

void RawBuffers::keep(std::uint8_t* buffer, std::size_t used) {
    constexpr std::size_t kMostBytes = std::size_t{16} << 20;
    if (stem_.empty() || used == 0 || bytesKept_ > kMostBytes) return;
    using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
    const File bytes(std::fopen((stem_ + ".bin").c_str(), "ae"), std::fclose);
    const File names(std::fopen((stem_ + ".names").c_str(), "ae"), std::fclose);
    if (!bytes || !names) return;
    bytesKept_ += used;
    std::fwrite(&used, sizeof used, 1, bytes.get());
    std::fwrite(buffer, 1, used, bytes.get());
    for (CUpti_Activity* activity = nullptr; cupti.nextRecord(buffer, used, &activity) == CUPTI_SUCCESS;) {
        if (activity->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
        const char* name = reinterpret_cast<const CUpti_ActivityKernel9*>(activity)->name;
        if (name != nullptr && names_.insert(name).second)
            std::fprintf(names.get(), "%p %s\n", static_cast<const void*>(name), name);
    }
}

} // namespace vramscope::agent
