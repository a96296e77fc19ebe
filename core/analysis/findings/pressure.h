// What costs memory or time short of an OOM. Each gives nothing where there is nothing worth saying.
#pragma once

#include "core/analysis/findings/examination.h"

namespace vramscope {

std::optional<Finding> findRetries(Examination& examination);
std::optional<Finding> findIdleReserve(Examination& examination);
std::optional<Finding> findHeldFrees(Examination& examination);
std::optional<Finding> explainPeak(Examination& examination);

} // namespace vramscope
