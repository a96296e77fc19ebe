// Pairs the lines of one function in two runs. An edit moves them but keeps their order, so the pairs are the
// alignment in which they are most alike.
#pragma once

#include "core/analysis/compare/profile.h"

namespace vramscope {

using ProfileItems = std::vector<const ProfileItem*>;

struct LinePairs {
    /// The earlier and the later line, in order. Either is null where its run lacks the line.
    std::vector<std::pair<const ProfileItem*, const ProfileItem*>> pairs;
    bool isRough = false; // So many lines differ that not every alignment was tried.
};

LinePairs pairLines(ProfileItems before, ProfileItems after);

} // namespace vramscope
