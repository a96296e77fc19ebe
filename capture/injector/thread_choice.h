#pragma once

#include <memory>

#include "capture/injector/tracee.h"

namespace vramscope::injector {

/// Stops one of the target's threads at a point where it can safely call into glibc. A thread whose blocked
/// call would be disturbed is left alone unless no other will do.
std::unique_ptr<Tracee> borrowThread(const TargetImage& image);

} // namespace vramscope::injector
