// week_benchmark PID FILE [DAYS]: tapes a running job under a budget, and plays that as a capture of a week.
// The agent's own sampler chooses the steps, and the recorder's own code decodes and writes them.
#include <iostream>

#include "capture/agent/runtime/sampler.h"
#include "capture/host/session/leak_watch.h"
#include "capture/host/session/live_file.h"
#include "core/base/budget.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "tests/benchmark/tape.h"

using namespace vramscope;
using namespace vramscope::testing;
using agent::Sampler;

namespace {

constexpr double kBudget = 2; // More than is usual, so that it is the size that limits the samples.
constexpr Duration kDay = 86'400 * kSecond;

/// From the end of one step up to the end of the next.
struct TapedStep {
    std::size_t first = 0, end = 0;
    protocol::StepEdge edge{};
    Timestamp start = 0;
    Duration duration = 0, cost = 0;
    bool isSampled = false, listsBlocks = false;
    std::vector<Taped> records;
};

std::vector<TapedStep> stepsOf(std::span<const Taped> tape) {
    std::vector<TapedStep> steps(1);
    for (std::size_t index = 0; index < tape.size(); ++index) {
        TapedStep& step = steps.back();
        step.listsBlocks |= tape[index].head.kind == protocol::Kind::Sampling;
        const auto edge = tape[index].record().as<protocol::StepEdge>();
        if (!edge || edge->side != protocol::StepEdge::End) continue;
        step.end = index;
        step.duration = tape[index].head.time - step.start;
        step.cost = edge->cost - step.edge.cost;
        steps.push_back({.first = index,
                         .edge = *edge,
                         .start = tape[index].head.time,
                         .isSampled = edge->sources != protocol::Sources::None});
    }
    return steps;
}

/// The shortest sample, with the steps that free its blocks, and the longest run of steps with only totals.
struct Pieces {
    std::span<TapedStep> sample, plain;

    explicit Pieces(std::span<TapedStep> steps) {
        constexpr std::ptrdiff_t kStepsToSettle = 3;
        const auto isPlain = [](const TapedStep& step) { return !step.isSampled && !step.listsBlocks; };
        // The first sample has the attach in it, and the last step has no end.
        const auto end = steps.end() - 1;
        for (auto busy = std::find_if(steps.begin() + 1, end, isPlain); busy != end;) {
            const auto quiet = std::find_if(busy, end, isPlain), next = std::find_if_not(quiet, end, isPlain);
            if (next - quiet > 2 * kStepsToSettle) {
                const std::span settled(busy, quiet + kStepsToSettle), rest(quiet + kStepsToSettle, next);
                if (busy->isSampled && (sample.empty() || settled.size() < sample.size())) sample = settled;
                if (rest.size() > plain.size()) plain = rest;
            }
            busy = next;
        }
    }
};

class Week {
public:
    Week(pid_t job, const std::string& path) : file_(path) {
        store().pageFrom(file_.archive(), budget::keptOfCapture());
        store().setLive(true);
        const Timestamp start = protocol::now();
        const std::vector<Taped> taped =
            tape(job, {.takesCensuses = false, .budget = kBudget}, builder_, decoder_, [&](auto records) {
                // It ends between samples, where any piece can follow.
                const auto last = std::find_if(records.rbegin(), records.rend(), [](const Taped& one) {
                    return one.head.kind == protocol::Kind::Sampling;
                });
                return protocol::now() < start + 30 * kSecond || last == records.rend() ||
                       last->record().template as<protocol::Sampling>().value().isOn != 0 ||
                       records.back().head.time < last->head.time + kSecond / 4;
            });
        steps_ = stepsOf(taped);
        pieces_.emplace(steps_);
        if (pieces_->sample.empty()) throw Error("The budget paid for no second sample of this job.");
        for (const auto piece : {pieces_->sample, pieces_->plain}) {
            for (TapedStep& step : piece) step.records = cut(taped, step.first, step.end);
        }
        done_ = steps_.back().edge.done + 1;
        cost_ = steps_.back().edge.cost;
        meter_.now = protocol::now();
        sampler_.emplace(kBudget / 100, meter_);
    }

    void playUntil(Duration age) {
        while (store().current().range.end < age) {
            // A sample stands in for a mere list of the blocks too, since it has one.
            if (next_ == Sampler::Next::Skip) {
                play(pieces_->plain[nextPlain_++ % pieces_->plain.size()]);
                continue;
            }
            for (const TapedStep& step : pieces_->sample) play(step);
            player_.shift.launches += static_cast<std::uint32_t>(steps_.back().first);
            ++samples_;
        }
    }

    void report() {
        const Recording& recording = store().current();
        std::cout << "day " << recording.range.end / kDay << ": " << formatCount(done_) << " steps, "
                  << formatCount(samples_) << " samples, " << formatCount(std::ssize(recording.tallies))
                  << " tallies, " << formatCount(static_cast<std::int64_t>(recording.eventCount()))
                  << " events; file " << formatBytes(static_cast<std::int64_t>(file_.bytes())) << "; memory "
                  << ownMemory("VmRSS:") << ", at most " << ownMemory("VmHWM:") << std::endl;
    }

    void finish() {
        decoder_.finish();
        store().setLive(false);
        file_.close(*store().snapshot());
        if (!file_.problem().empty()) throw Error(file_.problem());
    }

private:
    Store& store() { return builder_.store(); }

    void play(const TapedStep& step) {
        player_.shift.time = meter_.now - step.start;
        player_.shift.steps = done_++ - step.edge.done;
        player_.shift.cost = cost_ - step.edge.cost;
        for (const Taped& taped : step.records) {
            player_.play(taped);
            player_.flush();
            const protocol::Kind kind = taped.head.kind;
            const bool isHookCall = step.isSampled && kind != protocol::Kind::StepEdge;
            meter_.events += isHookCall || kind == protocol::Kind::Memory ? 1 : 0;
        }
        cost_ += step.cost;
        meter_.now += step.duration;
        meter_.busy += step.duration;
        (step.isSampled ? meter_.hooks : meter_.standing) += step.cost;
        sampler_->charge(meter_);
        next_ = sampler_->atStepEnd(meter_.now, false);
        sampler_->atStepBegin(meter_.now);
        if (meter_.now < nextWrite_) return;
        nextWrite_ = meter_.now + kSecond / 2;
        leakWatch_.suspectsOne(store());
        file_.append(*store().snapshot());
    }

    LiveFile file_;
    RecordingBuilder builder_;
    RecordDecoder decoder_{builder_};
    LeakWatch leakWatch_;
    Player player_{decoder_};
    std::vector<TapedStep> steps_;
    std::optional<Pieces> pieces_;
    Sampler::Meter meter_;
    std::optional<Sampler> sampler_;
    Sampler::Next next_ = Sampler::Next::Sample;
    std::size_t nextPlain_ = 0;
    std::int64_t done_ = 0, samples_ = 0;
    Duration cost_ = 0;
    Timestamp nextWrite_ = 0;
};

} // namespace

int main(int argc, char** argv) try {
    if (argc < 3) throw Error("Usage: week_benchmark PID FILE [DAYS]");
    Week week(std::stoi(argv[1]), argv[2]);
    for (int day = 1; day <= (argc > 3 ? std::stoi(argv[3]) : 7); ++day) {
        week.playUntil(day * kDay);
        week.report();
    }
    week.finish();
    week.report();
} catch (const std::exception& error) {
    std::cerr << failureText(error) << "\n";
    return 1;
}
