#include "core/formats/registry/importer.h"

namespace vramscope {
namespace {

std::vector<Importer>& registry() {
    static std::vector<Importer> all;
    return all;
}

} // namespace

RegisteredImporter::RegisteredImporter(Importer importer) {
    std::vector<Importer>& all = registry();
    const auto isBefore = [&importer](const Importer& each) {
        return std::string_view(each.format) < importer.format;
    };
    const auto place = std::partition_point(all.begin(), all.end(), isBefore);
    all.insert(place, std::move(importer));
}

const std::vector<Importer>& importers() {
    return registry();
}

const Importer* importerFor(std::string_view start, Claim least, Claim most) {
    const Importer* surest = nullptr;
    Claim best = Claim::No;
    for (const Importer& importer : importers()) {
        if (const Claim claim = importer.sniff(start); claim > best && claim >= least && claim <= most)
            std::tie(surest, best) = std::pair(&importer, claim);
    }
    return surest;
}

SourceTraits traitsOfFormat(std::string_view format) {
    for (const Importer& importer : importers()) {
        if (importer.format == format) return importer.traits;
    }
    return {};
}

} // namespace vramscope
