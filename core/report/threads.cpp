#include "core/report/threads.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/present/words/labels.h"
#include "core/report/json_values.h"
#include "core/report/text_grid.h"
#include "core/torch/frames.h"

namespace vramscope {

Json threadsJson(const Recording& recording) {
    Json rows = Json::array();
    const auto textOrNull = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    for (const ThreadView& thread : threadsAt(recording, leadingDump(recording))) {
        Json stack = Json::array();
        for (const Site& frame : thread.frames)
            stack.push_back({{"file", frame.file},
                             {"line", frame.line},
                             {"function", withoutClass(frame.function)},
                             {"name", siteLabel(frame)}});
        rows.push_back({{"rank", recording.metadata.rank.value_or(0)},
                        {"name", thread.name},
                        {"thread", thread.thread},
                        {"pid", thread.worker != 0 ? Json(thread.worker) : orNull(recording.metadata.pid)},
                        {"worker", thread.worker != 0},
                        {"wait", keyOf(thread.wait)},
                        {"waits_on", textOrNull(thread.waitsOn)},
                        {"gil", thread.holdsGil},
                        {"operator", textOrNull(thread.op)},
                        {"stack", std::move(stack)}});
    }
    return rows;
}

std::vector<std::string> threadLines(const std::vector<ThreadGroup>& groups, std::size_t columns,
                                     std::size_t mostFrames) {
    std::vector<std::string> lines;
    for (const ThreadGroup& group : groups) {
        lines.push_back(withoutMiddle(printable(group.who + " " + group.doing), columns));
        const std::size_t half = mostFrames / 2;
        for (std::size_t i = 0; i < group.frames.size(); ++i) {
            const bool isShown =
                group.frames.size() <= mostFrames || i < half || (i >= group.own && i < group.own + half);
            const std::string line = isShown ? "    " + printable(siteLabel(group.frames[i])) : "    …";
            if (isShown || lines.back() != line) lines.push_back(shortened(line, columns));
        }
    }
    return lines;
}

std::vector<std::string> briefThreadLines(const std::vector<ThreadGroup>& groups, std::size_t columns,
                                          std::size_t room) {
    const auto telling = static_cast<std::size_t>(std::ranges::count(groups, true, &ThreadGroup::isTelling));
    const std::size_t shown = std::min(telling, room);
    std::vector<std::string> lines;
    for (const ThreadGroup& group : std::span(groups).first(shown)) {
        std::vector<std::string> frames;
        for (std::size_t i = 0; i < group.frames.size(); ++i) {
            if (i == 0 || i >= group.own) frames.push_back(siteLabel(group.frames[i]));
        }
        const bool isLast = lines.size() + 1 == shown && shown < groups.size();
        const std::string more = isLast ? fmt::format(" (+{} with --threads)", groups.size() - shown) : "";
        lines.push_back(shortened(printable(fmt::format("{} {}{}{}", group.who, group.doing,
                                                        frames.empty() ? "" : ": ", joined(frames, " ← "))),
                                  columns - more.size()) +
                        more);
    }
    return lines;
}

} // namespace vramscope
