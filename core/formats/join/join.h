#pragma once

#include "core/formats/registry/importer.h"

namespace vramscope {

/// Puts a snapshot and a trace of one run on one time axis. The trace gives operators, kernels and steps. The
/// snapshot gives GPU memory for as long as its history lasts, and the trace's memory events the rest.
/// Throws Unreadable, with text that goes on from both files' names.
void join(Draft& history, Draft& timeline, RecordingBuilder& builder, Progress& progress);

} // namespace vramscope
