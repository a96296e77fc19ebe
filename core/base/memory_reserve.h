#pragma once

#include <cstddef>

namespace vramscope {

/// Sets memory aside for the destructors that run after an allocation has failed. Some of them allocate, as
/// those of JSON values do, and a failure there would end the program. Calling this again renews a reserve
/// that has been used.
void keepReserveForUnwinding();

} // namespace vramscope
