#pragma once

#include "core/analysis/compare/diff.h"

namespace vramscope {

std::string diffText(const Diff& diff, std::size_t topRows);
std::string diffJson(const Diff& diff, const std::vector<Regression>& regressions,
                     const std::vector<std::string>& warnings);

} // namespace vramscope
