// The keys of `summary --json` that say where time could be won. They are a public interface.
#pragma once

#include "core/analysis/time/collective_times.h"
#include "core/base/json.h"

namespace vramscope {

Json bottlenecksJson(const Recording& recording);
Json collectivesJson(const std::vector<CollectiveTime>& times);

} // namespace vramscope
