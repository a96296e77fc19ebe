#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace vramscope {

/// NVIDIA's management library, if the machine has it. Safe to use from any thread.
class Nvml {
public:
    struct Device {
        std::string name;
        std::int64_t total = 0;
        std::int64_t used = 0; // By all processes, without what the driver sets aside.
    };

    static const Nvml& instance();

    /// Why there are no answers, or nothing.
    const std::string& problem() const { return problem_; }
    /// By UUID, because CUDA_VISIBLE_DEVICES makes the job's numbers differ from NVML's.
    std::optional<Device> device(const std::string& uuid) const;
    std::vector<Device> devices() const;
    std::map<pid_t, std::int64_t> bytesByProcess() const;

private:
    Nvml();

    void* library_ = nullptr;
    std::string problem_;
};

} // namespace vramscope
