#pragma once

#include <string_view>

#include "core/store/metadata.h"

namespace vramscope::vrs {

std::string encodeMetadata(const Metadata& metadata);
/// Throws InvalidRow. Unknown keys are ignored.
Metadata decodeMetadata(std::string_view json);

} // namespace vramscope::vrs
