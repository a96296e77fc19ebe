#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/analysis/memory/site.h"

namespace vramscope {

/// Names call sites that are shown together. Those whose labels are equal get as many folders as tell them
/// apart.
class SiteNames {
public:
    void add(const Site& site);
    /// A site that was not added is told apart from those that were.
    std::string of(const Site& site) const;

private:
    /// For each way to shorten a name, the folder of the only site that it fits. None if it fits several.
    std::map<std::string, std::optional<std::string>> folders_;
};

/// With the whole path of its file.
std::string fullSiteLabel(const Site& site);

} // namespace vramscope
