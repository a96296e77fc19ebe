// The words for what a recording says is missing, estimated or repaired.
#pragma once

#include "core/store/recording.h"

namespace vramscope {

std::string noticeText(const std::vector<Notice>& notices);
/// Empty if there is none.
std::string noticeOn(const Recording& recording, const std::string& topic);
/// One for each topic apart from `except`, and one for dropped events.
std::vector<std::string> warningsOf(const Recording& recording, const std::vector<std::string>& except = {});

} // namespace vramscope
