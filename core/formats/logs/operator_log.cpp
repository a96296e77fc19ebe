#include "core/formats/logs/operator_log.h"

namespace vramscope::logs {

OperatorLog::OperatorLog(RecordingBuilder& builder, const MemoryTotals& initial)
    : builder_(builder), totals_(initial) {
    Metadata& metadata = builder.metadata();
    metadata.hasOperators = true;
    metadata.hasTime = metadata.hasLifetimes = metadata.devices[cuda(0)].countsOoms = false;
    builder.symbols().nameThread(0, kMainThreadName);
    track_ = builder.symbols().threadTrack(TrackKind::Operators, 0);
    builder.store().add(cuda(0), MemoryEvent{.totals = initial, .action = MemoryAction::Baseline});
}

void OperatorLog::moveTo(const MemoryTotals& totals, Timestamp time, SliceId op) {
    if (totals == totals_) return;
    const std::int64_t change = totals.allocated - totals_.allocated;
    const MemoryAction action = change > 0   ? MemoryAction::Alloc
                                : change < 0 ? MemoryAction::Free
                                             : MemoryAction::Baseline;
    builder_.store().add(
        cuda(0),
        MemoryEvent{.time = time, .size = std::abs(change), .totals = totals, .op = op, .action = action});
    totals_ = totals;
}

void OperatorLog::add(std::string_view name, const MemoryTotals& after, std::int64_t peak) {
    Store& store = builder_.store();
    const SliceId op =
        store.add(Slice{.start = next_, .name = builder_.symbols().string(name), .track = track_});
    if (peak > std::max(after.allocated, totals_.allocated))
        moveTo({.allocated = peak}, next_ + kTick / 4, op);
    moveTo(after, next_ + kTick / 2, op);
    store.endSlice(op, next_ += kTick);
}

} // namespace vramscope::logs
