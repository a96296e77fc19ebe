#pragma once

#include <string>

#include "capture/agent/runtime/library.h"
#include "capture/protocol/support.h"

namespace vramscope::agent {

/// How far layout.h holds for the job's PyTorch. It asks the loaded code, since the files may have been
/// upgraded.
class TorchVersion {
public:
    explicit TorchVersion(const Library& torchCpu) {
        std::uint64_t (*abiVersion)() = nullptr;
        if (torchCpu.bind(abiVersion, "aoti_torch_abi_version")) {
            const auto major = static_cast<int>(abiVersion() >> 56);
            const auto minor = static_cast<int>(abiVersion() >> 48 & 0xFF);
            name_ = "PyTorch " + std::to_string(major) + "." + std::to_string(minor);
            mayBeTested_ = major == 2;
            isChecked_ = major == 2 && minor <= support::kNewestTorch;
        } else { // Before 2.8. This function came with 2.4.
            mayBeTested_ = isChecked_ = torchCpu.symbol("aoti_torch_layout_strided") != nullptr;
        }
    }

    /// Its headers have been compared with our offsets.
    bool isChecked() const { return isChecked_; }
    /// It is near enough to one that was, for a test in the job to be safe.
    bool mayBeTested() const { return mayBeTested_; }
    std::string whyUnknown() const {
        return "this vramscope knows PyTorch 2." + std::to_string(support::kOldestTorch) + " to 2." +
               std::to_string(support::kNewestTorch) + ", and the job has " + name_;
    }

private:
    std::string name_ = "an older one";
    bool isChecked_ = false, mayBeTested_ = false;
};

} // namespace vramscope::agent
