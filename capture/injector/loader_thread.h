#pragma once

#include <string>

#include "capture/injector/target_image.h"

namespace vramscope::injector {

/// Makes the process start a thread that loads `library` and calls its function `entry`, and waits for that.
/// One of its threads is stopped, and only for starting ours. `library` is a path as the process sees it.
void loadInProcess(const TargetImage& image, const std::string& library, const std::string& entry);

} // namespace vramscope::injector
