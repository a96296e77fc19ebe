#pragma once

#include "capture/agent/runtime/library.h"
#include "capture/protocol/packed_notice.h"
#include "capture/protocol/support.h"

namespace vramscope::agent {

/// How far layout.h holds for the job's PyTorch. It asks the loaded code, since the files may have been
/// upgraded.
class TorchVersion {
public:
    explicit TorchVersion(const Library& torchCpu) {
        std::uint64_t (*abiVersion)() = nullptr;
        if (torchCpu.bind(abiVersion, "aoti_torch_abi_version")) {
            major_ = static_cast<int>(abiVersion() >> 56);
            minor_ = static_cast<int>(abiVersion() >> 48 & 0xFF);
            mayBeTested_ = major_ == 2;
            isChecked_ = major_ == 2 && minor_ <= support::kNewestTorch;
        } else { // Before 2.8. This function came with 2.4.
            mayBeTested_ = isChecked_ = torchCpu.symbol("aoti_torch_layout_strided") != nullptr;
        }
    }

    /// Its headers have been compared with our offsets.
    bool isChecked() const { return isChecked_; }
    /// It is near enough to one that was, for a test in the job to be safe.
    bool mayBeTested() const { return mayBeTested_; }
    /// A notice that sets the versions which we know against the job's.
    protocol::PackedNotice asUnknown(NoticeCode code) const {
        return {code, support::kOldestTorch, support::kNewestTorch, major_, minor_};
    }

private:
    int major_ = 0, minor_ = 0; // Both stay 0 for a PyTorch that is too old to tell its version.
    bool isChecked_ = false, mayBeTested_ = false;
};

} // namespace vramscope::agent
