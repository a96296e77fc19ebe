#include "core/present/words/site_names.h"

#include <vector>

#include "core/base/text.h"
#include "core/present/words/labels.h"

namespace vramscope {
namespace {

/// With its last slash.
std::string folderOf(const Site& site) {
    if (site.kind != Site::Kind::Python) return {};
    return site.file.substr(0, site.file.size() - fileNameOf(site.file).size());
}

/// The label with no folder, with the nearest, with the nearest two, and so on.
std::vector<std::string> shortNamesOf(const Site& site) {
    constexpr std::size_t kMostFolders = 16; // The cost grows with the square of this.
    const std::string folder = folderOf(site), label = siteLabel(site);
    std::vector names{label};
    for (std::size_t start = folder.size(); start > 0 && names.size() <= kMostFolders;) {
        start -= fileNameOf(std::string_view(folder).substr(0, start - 1)).size() + 1;
        names.push_back(folder.substr(start) + label);
    }
    return names;
}

} // namespace

void SiteNames::add(const Site& site) {
    const std::string folder = folderOf(site);
    for (std::string& name : shortNamesOf(site)) {
        std::optional<std::string>& owner = folders_.try_emplace(std::move(name), folder).first->second;
        if (owner != folder) owner.reset();
    }
}

std::string SiteNames::of(const Site& site) const {
    for (const std::string& name : shortNamesOf(site)) {
        const auto found = folders_.find(name);
        if (found == folders_.end() || found->second == folderOf(site)) return name;
    }
    return fullSiteLabel(site);
}

std::string fullSiteLabel(const Site& site) {
    return folderOf(site) + siteLabel(site);
}

} // namespace vramscope
