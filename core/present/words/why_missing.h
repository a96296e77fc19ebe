// One line on why a view has nothing to show, and how to record it.
#pragma once

#include "core/analysis/query/lacks.h"

namespace vramscope {

/// Empty for nothing.
std::string whyMissing(const Recording& recording, std::optional<Lack> lack);
/// For a view of operators that is known to be empty.
std::string whyNoOperators(const Recording& recording);

} // namespace vramscope
