#include "core/analysis/plan/verdict_on_fit.h"

namespace vramscope::plan {

void judge(const Replayer& replayer, bool isOnHost, Outcome& outcome) {
    // A small change of sizes or order can leave other holes.
    constexpr double kForHoles = 0.03;
    // A CUDA context with its libraries takes about this much, or less of a small device.
    constexpr double kContextBytes = 1 << 30, kContextShare = 0.08;
    Replayed replayed = replayer.run();
    const Level unlimited = replayed.peak;
    if (outcome.limit) {
        const auto limit = static_cast<double>(*outcome.limit);
        const double margin = outcome.error > 0 && !isOnHost ? outcome.error + kForHoles : outcome.error;
        const double context =
            outcome.has(Note::ContextUnknown) ? std::min(kContextBytes, kContextShare * limit) : 0;
        const auto passesWith = [&](double room) {
            if (static_cast<double>(unlimited.reserved) <= room) return true;
            return static_cast<double>(unlimited.allocated) <= room &&
                   !replayer.run(static_cast<std::int64_t>(room)).fails;
        };
        // Short of room, the allocator gives back its cache, and so reserves less than it would.
        const bool isTight = unlimited.reserved > *outcome.limit && unlimited.allocated <= *outcome.limit;
        Replayed tight =
            isTight ? replayer.run(*outcome.limit) : Replayed{.fails = unlimited.reserved > *outcome.limit};
        if (!tight.fails && passesWith((limit - context) / (1 + margin)) &&
            passesWith((limit - context) / (1 + margin / 2))) {
            if (!outcome.has(Note::Leak) && !outcome.isLowerBound()) outcome.fits = true;
        } else if (tight.fails && !passesWith(limit * (1 + margin))) {
            outcome.fits = false;
        }
        if (isTight && !tight.fails) replayed = std::move(tight);
    }
    outcome.peak = replayed.peak;
    outcome.curve = std::move(replayed.curve);
}

} // namespace vramscope::plan
