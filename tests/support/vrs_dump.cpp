// Prints a recording's rows as JSON, for tests that check more than the summary shows.
#include <iostream>

#include "core/base/json.h"
#include "core/folder/contents.h"
#include "core/present/words/labels.h"

using namespace vramscope;

namespace {

template <class Row>
Json indexOf(Id<Row> id) {
    return id ? Json(id.index()) : Json();
}

Json slicesOf(const Recording& recording) {
    constexpr std::array kKinds{"operator",        "node",    "range",  "module",
                                "module_backward", "runtime", "python", "module_recompute"};
    Json rows = Json::array();
    for (const Slice& slice : recording.slices) {
        const SliceId id(rows.size());
        rows.push_back({{"name", sliceName(recording, id)},
                        {"kind", kKinds[static_cast<std::size_t>(slice.kind)]},
                        {"start", slice.start},
                        {"end", recording.rangeOf(id).end},
                        {"thread", recording.tracks[slice.track].number},
                        {"parent", indexOf(slice.parent)},
                        {"module", slice.moduleCall ? Json(sliceName(recording, slice.moduleCall)) : Json()},
                        {"forward", indexOf(slice.forward)},
                        {"stack", indexOf(slice.stack)}});
    }
    return rows;
}

Json eventsOf(const SpaceMemory& memory) {
    Json rows = Json::array();
    for (const MemoryEvent& event : memory.events) {
        rows.push_back({{"action", keyOf(event.action)},
                        {"time", event.time},
                        {"size", event.size},
                        {"op", indexOf(event.op)},
                        {"stack", indexOf(event.stack)},
                        {"totals", {event.totals.allocated, event.totals.active, event.totals.reserved}}});
    }
    return rows;
}

Json gpuWorkOf(const Recording& recording) {
    Json rows = Json::array();
    for (const GpuWork& work : recording.gpuWork) {
        rows.push_back({{"name", recording.text(work.name)},
                        {"start", work.start},
                        {"end", work.end},
                        {"launched", work.launched},
                        {"device", recording.tracks[work.track].space.number()},
                        {"stream", recording.tracks[work.track].number},
                        {"op", indexOf(work.op)},
                        {"grid", work.grid},
                        {"block", work.block},
                        {"bytes", work.bytes},
                        {"graph", work.graph}});
    }
    return rows;
}

Json dump(const Recording& recording) {
    Json json{{"slices", slicesOf(recording)}, {"gpu", gpuWorkOf(recording)}, {"memory", Json::object()}};
    for (const char* key : {"stacks", "steps", "phases", "gaps"}) json[key] = Json::array();
    for (const auto& [space, memory] : recording.memory) json["memory"][spaceKey(space)] = eventsOf(memory);
    for (const StackNode& node : recording.stacks) {
        json["stacks"].push_back(
            {indexOf(node.parent), recording.text(node.file), recording.text(node.function), node.line});
    }
    for (const Step& step : recording.steps()) json["steps"].push_back({step.range.start, step.range.end});
    for (const Phase& phase : recording.phases)
        json["phases"].push_back({phase.range.start, phase.range.end, phaseLabel(phase.kind)});
    for (const Gap& gap : recording.gaps) json["gaps"].push_back({gap.range.start, gap.range.end});
    return json;
}

} // namespace

int main(int argc, char** argv) {
    try {
        std::cout << dumpJson(dump(*openRecording(argc == 2 ? argv[1] : "")));
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
