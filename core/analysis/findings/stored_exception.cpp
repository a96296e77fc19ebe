#include "core/analysis/findings/stored_exception.h"

namespace vramscope {

std::vector<StoredException> StoredException::find(Examination& exam) {
    constexpr std::int64_t kLeastBytes = 16 << 20, kMattersFromOneIn = 5;
    const Recording& recording = exam.recording;
    const CensusId census = leadingCensus(recording, exam.space);
    // An OOM has this among its causes, and a job that dies of an exception still has it at its exit.
    if (!census || recording.censuses[census].reason == CensusReason::Oom ||
        recording.censuses[census].reason == CensusReason::Exit)
        return {};
    std::vector<OwnerId> leaking;
    for (const Leak& leak : exam.leaks()) {
        if (leak.keeper)
            leaking.insert(leaking.end(), leak.keeper->owners.begin(), leak.keeper->owners.end());
    }
    std::ranges::sort(leaking);
    StoredException found;
    for (const OwnerId id : ownersIn(recording, census, exam.space)) {
        const Owner& owner = recording.owners[id];
        found.allocated = std::min(found.allocated + owner.bytes, INT64_MAX / 8);
        if (owner.kind != OwnerKind::Traceback || std::ranges::binary_search(leaking, id)) continue;
        found.bytes = std::min(found.bytes + owner.bytes, INT64_MAX / 8);
        if (!found.largest) found.largest = id;
    }
    if (found.bytes < std::max(kLeastBytes, found.allocated / kMattersFromOneIn)) return {};
    exam.placeAtCensus(found, census, OwnerKind::Traceback);
    return {found};
}

} // namespace vramscope
