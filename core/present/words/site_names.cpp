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
    const std::string folder = folderOf(site), label = siteLabel(site);
    std::vector<std::string> names;
    for (int folders = 0; folders <= kMostFoldersCompared; ++folders) {
        const std::string_view nearest = endOfPath(folder, folders);
        names.push_back(std::string(nearest) + label);
        if (nearest.size() == folder.size()) break;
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
