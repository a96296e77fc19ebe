// In which precision torch.autocast runs an operator.
#pragma once

#include <string_view>

namespace vramscope {

enum class AutocastPolicy {
    Follows, // It takes its inputs as they come.
    Lower,
    Full,
};

/// `op` has no "aten::". The lists leave out linear algebra and signal processing.
AutocastPolicy autocastPolicyOf(std::string_view op, bool isOnCpu);

} // namespace vramscope
