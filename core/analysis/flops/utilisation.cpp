#include "core/analysis/flops/utilisation.h"

#include <set>

#include "core/analysis/flops/counted_calls.h"
#include "core/analysis/flops/peak_rates.h"
#include "core/analysis/query/gpu_activity.h"
#include "core/analysis/query/sampling.h"
#include "core/analysis/query/stages.h"
#include "core/analysis/query/steps.h"
#include "core/base/error.h"
#include "core/base/hash_map.h"
#include "core/torch/names.h"

namespace vramscope {
namespace {

/// Backward costs twice what forward does. Work beyond that is recomputation, which MFU leaves out.
constexpr double kPassesInTraining = 3;
/// A precision with less of the work cannot move a figure that is shown to a tenth of a per cent.
constexpr double kNegligibleShare = 0.001;

class Counter {
public:
    Counter(const Recording& recording, TimeRange range) : recording_(recording), range_(range) {
        if (recording.isSampled()) range = typicalSampledTime(recording, range);
        std::optional<TimeRange> whole;
        for (std::size_t i = firstTypicalStep(recording, range.end); i < recording.steps().size(); ++i) {
            const TimeRange step = recording.steps()[i].range;
            const bool counts =
                isWholeStep(recording, i) && range.contains(step.start) && range.contains(step.end);
            if (!counts && whole) break; // Events may be missing from here on.
            if (!counts) continue;
            whole = step.united(whole.value_or(step));
            ++result_.steps;
        }
        range_ = whole.value_or(range);
    }

    Utilisation run() {
        findCalls();
        if (!hasInputs_) return unknown(Utilisation::Obstacle::NoShapes);
        examineKernels();
        std::int64_t counted = 0;
        std::int64_t& unclear = result_.unclearCalls;
        for (const Call& call : calls_.all()) {
            if (call.isReplaced || (gpus_.empty() ? wasAbandoned(call.slice) : !call.usedGpu)) continue;
            ++(call.flops ? counted : unclear);
            if (!call.flops) continue;
            (call.isBackward ? backward_ : forward_)[static_cast<std::size_t>(call.flops->precision)] +=
                call.flops->count;
            total_ += call.flops->count;
            unmasked_ += call.flops->unmasked;
        }
        const bool isIncomplete = unclear > 0 || result_.missedKernels > 0;
        if (counted <= unclear)
            return unknown(isIncomplete ? Utilisation::Obstacle::TooManyUnclear
                                        : Utilisation::Obstacle::NoArithmetic);
        result_.isLowerBound = isIncomplete;
        const auto steps = static_cast<double>(std::max<std::int64_t>(1, result_.steps));
        result_.flops = total_ / steps;
        result_.unmaskedFlops = unmasked_ / steps;
        const double seconds = static_cast<double>(gpuSpan_.value_or(range_).duration()) / kSecond;
        if (seconds > 0) {
            result_.flopsPerSecond = total_ / seconds;
            compareWithPeak(seconds * static_cast<double>(std::max<std::size_t>(1, gpus_.size())));
        }
        return std::move(result_);
    }

private:
    struct Call {
        SliceId slice;
        std::optional<Flops> flops;
        bool isBackward = false;
        bool isReplaced = false;
        bool usedGpu = false;
    };

    Utilisation unknown(Utilisation::Obstacle obstacle) {
        result_.obstacle = obstacle;
        return std::move(result_);
    }

    /// The outermost call with a formula counts. But under autocast, or for a sharded tensor, an operator
    /// calls itself with the types and shapes that really run. Under vmap, mm calls bmm.
    void findCalls() {
        std::vector<std::int8_t> hasFormula(recording_.strings.size() + 1);
        HashMap<std::pair<std::uint64_t, std::uint32_t>, std::optional<Flops>> known;
        const std::size_t last = recording_.slicesBefore(range_.end + 1);
        for (std::size_t i = recording_.slicesBefore(range_.start); i < last; ++i) {
            const SliceId id(i);
            const Slice& row = recording_.slices.inPlace(i); // Most need not be copied.
            if (!row.isOperator()) continue;
            calls_.pass(id, row.parent);
            hasInputs_ = hasInputs_ || row.inputs;
            std::int8_t& has = hasFormula[row.name.raw()];
            if (has == 0) has = hasFlopFormula(recording_.text(row.name)) ? 1 : -1;
            if (has < 0) continue;
            const Slice slice = row;
            // The compiler calls operators on tensors that are not real.
            if (stageAt(recording_, StageKind::Compilation, slice.start + 1) != nullptr) continue;
            if (Call* outer = calls_.around(slice.parent)) {
                const StringId outerName = recording_.slices[outer->slice].name;
                if (outerName == slice.name ||
                    (recording_.text(outerName) == "aten::mm" && recording_.text(slice.name) == "aten::bmm"))
                    outer->isReplaced = true;
                if (!outer->isReplaced) continue;
            }
            const auto [entry, isNew] = known.try_emplace({slice.name.raw(), slice.inputs.raw()});
            if (isNew) entry.value() = flopsOf(recording_.text(slice.name), recording_.text(slice.inputs));
            Call& call = calls_.add({id, entry->second});
            for (SliceId outer = id; outer; outer = recording_.slices[outer].parent)
                call.isBackward = call.isBackward || recording_.slices[outer].kind == SliceKind::BackwardNode;
        }
    }

    /// Checkpointing throws out of its last operator as soon as that has saved its inputs, each with a
    /// detach.
    bool wasAbandoned(SliceId id) const {
        const Timestamp end = recording_.rangeOf(id).end;
        bool hasSaved = false;
        for (std::size_t i = id.index() + 1;
             i < recording_.slices.size() && recording_.slices[i].start <= end; ++i) {
            if (recording_.slices[i].parent != id) continue;
            if (!recording_.text(recording_.slices[i].name).ends_with("detach")) return false;
            hasSaved = true;
        }
        return hasSaved;
    }

    void examineKernels() {
        std::vector<std::optional<bool>> isArithmetic(recording_.strings.size() + 1);
        forEachGpuWorkLaunchedIn(recording_, range_, [&](GpuWorkId, const GpuWork& work) {
            gpuSpan_ =
                TimeRange{work.start, work.end}.united(gpuSpan_.value_or(TimeRange{work.start, work.end}));
            if (Call* call = calls_.around(work.op)) {
                call->usedGpu = true;
                gpus_.insert(recording_.tracks[work.track].space);
                return;
            }
            std::optional<bool>& known = isArithmetic[work.name.raw()];
            if (!known) known = looksLikeArithmetic(recording_.text(work.name));
            if (*known && result_.missedKernels++ == 0) result_.missedExample = work.name;
        });
    }

    void compareWithPeak(double gpuSeconds) {
        const std::string name = gpuSpan_ ? gpuNameAmong(recording_, gpus_) : "cpu";
        PeakRates peaks{};
        try {
            peaks = peakRatesOf(name);
        } catch (const Error& error) {
            result_.ratesError = error.what();
            return;
        }
        double hardware = 0;
        double model = 0;
        for (std::size_t i = 0; i < peaks.size(); ++i) {
            const double all = forward_[i] + backward_[i];
            if (peaks[i] > 0) {
                hardware += all / peaks[i];
                model += std::min(kPassesInTraining * forward_[i], all) / peaks[i];
            } else if (all > total_ * kNegligibleShare) {
                result_.unknownRate = {gpuSpan_ ? std::optional(name) : std::nullopt,
                                       static_cast<Precision>(i)};
                return;
            }
        }
        result_.hfu = hardware / gpuSeconds;
        // A range that holds only backward work says nothing about the model.
        if (model > 0) result_.mfu = model / gpuSeconds;
    }

    const Recording& recording_;
    TimeRange range_;
    Utilisation result_;
    CountedCalls<Call> calls_{recording_};
    bool hasInputs_ = false;
    PeakRates forward_{}, backward_{};
    double total_ = 0, unmasked_ = 0;
    std::optional<TimeRange> gpuSpan_;
    std::set<MemorySpace> gpus_;
};

} // namespace

Utilisation utilisationOf(const Recording& recording, TimeRange range) {
    if (recording.metadata.isOfSeveralRanks()) return {.obstacle = Utilisation::Obstacle::SeveralRanks};
    return Counter(recording, range).run();
}

} // namespace vramscope
