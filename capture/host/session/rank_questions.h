#pragma once

#include "capture/host/process/processes.h"

namespace vramscope {

/// Where /proc does not give each process a rank of its own, loads their agents and asks torch.distributed.
/// Sorts them by rank. Throws Error.
void askForRanks(std::vector<ProcessInfo>& processes);

} // namespace vramscope
