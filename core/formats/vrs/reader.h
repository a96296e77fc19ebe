#pragma once

#include "core/formats/bytes/input.h"
#include "core/store/store.h"

namespace vramscope::vrs {

/// Fills an empty store up to the first damage, which becomes a notice. Throws Unreadable if nothing can be
/// read.
void read(Input& input, Store& store);

} // namespace vramscope::vrs
