#include "core/present/words/utilisation.h"

#include <fmt/core.h>

#include <cmath>

#include "core/analysis/flops/peak_rates.h"
#include "core/base/text.h"
#include "core/present/words/values.h"

namespace vramscope {

std::vector<std::string> notesOf(const Recording& recording, const Utilisation& use) {
    std::vector<std::string> notes;
    if (use.missedKernels > 0)
        notes.push_back(
            fmt::format("Not counted: {} such as {}, from a CUDA graph or an operator with no formula.",
                        formatCount(use.missedKernels, "kernel"),
                        shortKernelName(recording.text(use.missedExample)).substr(0, 40)));
    if (use.unclearCalls > 0)
        notes.push_back(
            fmt::format("{} of a product, convolution, attention or RNN cannot be counted from the arguments "
                        "that were recorded.",
                        formatCount(use.unclearCalls, "call")));
    if (!use.ratesError.empty()) notes.push_back(use.ratesError);
    if (const auto& rate = use.unknownRate)
        notes.push_back(fmt::format("The peak rate of {} in {} is unknown. --peak-rates gives it.",
                                    !rate->gpu           ? "the CPU"
                                    : rate->gpu->empty() ? "this unnamed GPU"
                                                         : *rate->gpu,
                                    kPrecisionNames[static_cast<std::size_t>(rate->precision)]));
    switch (use.obstacle) {
    case Utilisation::Obstacle::SeveralRanks:
        return {"Open one rank to see its utilisation."};
    case Utilisation::Obstacle::NoShapes:
        return {"FLOPs need shapes. Record with --level full, or give torch.profiler record_shapes=True."};
    case Utilisation::Obstacle::NoArithmetic:
        return {"No matrix product, convolution or attention ran."};
    case Utilisation::Obstacle::TooManyUnclear:
        return {"FLOPs are unknown. " + notes.back()};
    default:
        return notes;
    }
}

std::string describe(const Recording& recording, const Utilisation& use) {
    const std::vector<std::string> notes = notesOf(recording, use);
    if (!use.flops) return joined(notes, " ");
    const std::string bound = use.isLowerBound ? "≥ " : "";
    const auto share = [&](std::optional<double> value) {
        if (!value) return std::string("unknown");
        return *value < 0.0005 && !use.isLowerBound
                   ? "< 0.1 %"
                   : bound + formatValue(std::llround(std::min(*value, 1e9) * 10'000), Unit::Share);
    };
    std::string text = bound + formatFlops(*use.flops) + (use.steps > 0 ? " a step" : " in all");
    if (use.flopsPerSecond) text += " · " + bound + formatFlops(*use.flopsPerSecond) + "/s";
    text += " · HFU " + share(use.hfu) + " · MFU " + share(use.mfu);
    return notes.empty() ? text : text + ". " + joined(notes, " ");
}

} // namespace vramscope
