#include "core/analysis/findings/held_too_long.h"

namespace vramscope {

std::vector<HeldTooLong> HeldTooLong::find(Examination& exam) {
    constexpr std::int64_t kWorthItFromOneIn = 100, kLeastSaved = 1 << 20;
    if (exam.memory.uses.empty() || !exam.overflows.empty() || exam.planner() == nullptr ||
        exam.planner()->unread().empty())
        return {};
    const auto before = exam.predict({}), after = exam.predict({.dropsUnread = true});
    if (!before || !after ||
        before->peak.allocated - after->peak.allocated <
            std::max(kLeastSaved, before->peak.allocated / kWorthItFromOneIn))
        return {};
    const std::vector<plan::Unread>& unread = exam.planner()->unread();
    HeldTooLong held{exam.placeAt(unread[0].example), unread, before->peak.allocated, after->peak.allocated};
    held.time = exam.memory.events[exam.memory.peakEvent].time;
    if (const StackId frame = unread[0].lastUsedAt ? unread[0].lastUsedAt : unread[0].madeAt) {
        held.site = siteOfFrame(exam.recording, exam.recording.stacks[frame]);
        held.site->frame = frame;
    }
    return {held};
}

} // namespace vramscope
