#include "core/report/finding_json.h"

#include "core/present/words/labels.h"
#include "core/report/json_values.h"
#include "core/torch/frames.h"

namespace vramscope {
namespace {

Json siteOf(const Recording& recording, const BlockGroup& group) {
    Json json{
        {"file", nullptr}, {"line", nullptr}, {"function", nullptr}, {"name", groupLabel(recording, group)}};
    const Site* site = locatedSite(group);
    if (const Site* bare = std::get_if<Site>(&group);
        site == nullptr && bare != nullptr && bare->kind == Site::Kind::Python)
        json.update({{"file", bare->file},
                     {"line", ifKnown(bare->line, bare->line > 0)},
                     {"function", withoutClass(bare->function)}});
    if (site == nullptr) return json;
    const StackNode& frame = recording.stacks[site->frame];
    json["file"] = recording.text(frame.file);
    json["line"] = ifKnown(frame.line, frame.line > 0);
    const std::string_view function = recording.text(frame.function);
    json["function"] =
        isPythonFrame(recording.text(frame.file), frame.line) ? withoutClass(function) : function;
    return json;
}

} // namespace

Json findingJson(const Recording& recording, const Verdict& finding) {
    Json json{{"kind", finding.kind}, {"device", spaceKey(finding.space)}};
    if (!finding.cause.empty()) json["cause"] = finding.cause;
    json["trouble"] = finding.weight != Verdict::Weight::Information;
    json["site"] = finding.site ? siteOf(recording, *finding.site) : Json();
    json["owner"] = orNull(finding.owner);
    if (finding.ranks) json["ranks"] = *finding.ranks;
    for (const auto& [key, value] : finding.figures) json[key] = ifKnown(value);
    json["time_ns"] = ifKnown(finding.time, recording.metadata.hasTime);
    json["title"] = finding.title;
    json["message"] = finding.message;
    json["details"] = finding.details;
    json["remedy"] = finding.remedy;
    json["alloc_conf"] = orNull(finding.allocConf);
    json["holders"] = Json::array();
    for (const Holder& holder : finding.holders)
        json["holders"].push_back({{"site", siteOf(recording, holder.group)},
                                   {"bytes", holder.bytes},
                                   {"blocks", ifKnown(holder.blocks)}});
    for (const Holder& category : finding.categories)
        json["categories"].push_back(
            {{"name", groupLabel(recording, category.group)}, {"bytes", category.bytes}});
    return json;
}

} // namespace vramscope
