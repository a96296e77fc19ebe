// NVTX ranges and marks. Every library has its own table of handlers, which it fills at its first NVTX call.
#pragma once

#include <cstdint>

#include "capture/agent/runtime/source.h"

namespace vramscope::agent::nvtx {

/// For a library that asks, because NVTX_INJECTION64_PATH names the agent.
bool onInjection(const void* (*getExportTable)(std::uint32_t));

/// Puts our handlers into the tables of libraries that have found no tool. They stay there for good.
Source& source();

} // namespace vramscope::agent::nvtx
