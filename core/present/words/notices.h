// The words for what a recording says is missing, estimated or repaired.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

std::string noticeText(const std::vector<Notice>& notices);
/// Empty if there is none.
std::string noticeOn(const Recording& recording, const std::string& topic);
/// One for each topic apart from `except`, and one for dropped events.
std::vector<std::string> warningsOf(const Recording& recording, const std::vector<std::string>& except = {});

// `vramscope doctor` says these too, in sentences of its own.
inline constexpr const char* kCuptiAdvice =
    "Install NVIDIA's wheel in the job's environment (nvidia-cuda-cupti for CUDA 13, nvidia-cuda-cupti-cu12 "
    "for 12), and attach again";
/// The cause that one of the "nvml_" codes stands for, as a clause.
std::string nvmlFaultText(const NoticeCode& fault);
/// For a recording that a budget has thinned.
std::string describeSampling(const Recording& recording);

} // namespace vramscope
