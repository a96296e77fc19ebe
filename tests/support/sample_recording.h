#pragma once

#include <functional>

#include "core/ingest/recording_builder.h"

namespace vramscope::testing {

inline constexpr Duration kSampleStep = 1000;

/// Scripted steps of kSampleStep ns on cuda:0, with times relative to each step:
///
///     100..400  aten::linear in module "head"       500..700  AddmmBackward0, its backward
///     200..300    aten::addmm, launching "gemm"     800..900  Optimizer.step#SGD.step
///
/// addmm allocates 4096 bytes that backward frees, and 512 that linear frees. gemm runs from 350 to 600.
/// 1024 bytes exist beforehand. `afterStep` sees the recording as it grows.
RecordingPtr sampleRecording(int steps, const std::function<void(const Recording&)>& afterStep = {});

} // namespace vramscope::testing
