#include <fmt/core.h>

#include "core/analysis/query/stages.h"
#include "core/present/findings/wording.h"
#include "core/present/plan/plans.h"

namespace vramscope {
namespace {

class OomWording {
public:
    OomWording(const Wording& words, const Oom& oom)
        : words_(words),
          oom_(oom),
          event_(words.memory(oom).events[oom.failure]),
          asked_(fmt::format("a request for {} on {}", formatBytes(oom.request), words.space(oom))),
          verdict_(startVerdict(oom, "oom", "Out of memory: ")) {}

    Verdict run() {
        verdict_.weight = Verdict::Weight::Failure;
        verdict_.figures = {
            {"requested_bytes", oom_.request},
            {"allocated_bytes", event_.totals.allocated},
            {"reserved_bytes", event_.totals.reserved},
            {"device_free_bytes", oom_.deviceFree.value_or(kUnknown)},
            {"cached_free_bytes", event_.totals.reserved != kUnknown ? oom_.holes : kUnknown},
            {"largest_hole_bytes", oom_.knowsSegments ? oom_.largestHole : kUnknown},
            {"private_pool_free_bytes", oom_.knowsSegments ? oom_.pooled : kUnknown},
            {"outside_torch_bytes", oom_.deviceFree ? oom_.outside.value_or(kUnknown) : kUnknown},
            {"leaked_bytes", oom_.leaked}};
        describeRequest();
        verdict_.cause = namesOfCause(oom_.cause).first;
        verdict_.title += namesOfCause(oom_.cause).second;
        switch (oom_.cause) {
        case OomCause::Leak:
            blameLeak();
            break;
        case OomCause::Garbage:
            blameOwners("Dead reference cycles", OwnerKind::Garbage, oom_.garbage);
            verdict_.remedy = kRemedyForGarbage;
            break;
        case OomCause::FailedAttempt:
            blameFailedAttempt();
            break;
        case OomCause::Fragmentation:
            blameHoles();
            break;
        case OomCause::PrivatePool:
            blamePool();
            break;
        case OomCause::OutsideTorch:
            blameOthers();
            break;
        case OomCause::Capacity:
            blameSize();
        }
        return std::move(verdict_);
    }

private:
    std::string promise() const { return oom_.options ? " " + promiseOf(*oom_.options) : ""; }

    void describeRequest() {
        std::vector<std::string>& details = verdict_.details;
        details.push_back(fmt::format(
            "The request came at {}{}, with {} allocated.", momentLabel(words_.recording, event_.time),
            oom_.requester.frame ? " from " + words_.site(oom_.requester) : "", formatBytes(oom_.allocated)));
        std::vector<std::string> places;
        if (oom_.deviceFree) places.push_back(formatBytes(*oom_.deviceFree) + " on the device");
        if (event_.totals.reserved != kUnknown) {
            places.push_back(formatBytes(oom_.holes) + " in PyTorch's cache");
            if (oom_.knowsSegments && oom_.holes > 0)
                places.back() += fmt::format(
                    " (the largest usable hole was {}{})", formatBytes(oom_.largestHole),
                    oom_.elsewhere > 0
                        ? "; " + formatBytes(oom_.elsewhere) + " belonged to other streams or block sizes"
                        : "");
        }
        if (oom_.pooled > 0) places.push_back(formatBytes(oom_.pooled) + " kept apart by private pools");
        if (!places.empty()) details.push_back(fmt::format("Free: {}.", joined(places, ", ")));
        if (oom_.outside)
            details.push_back(fmt::format("Outside PyTorch: {}{} of the device's {}.",
                                          oom_.deviceFree ? "" : "at least ", formatBytes(*oom_.outside),
                                          formatBytes(*oom_.capacity)));
        if (!oom_.holders.empty())
            details.push_back(fmt::format("Largest holders: {}.", words_.listOf(oom_.holders)));
        if (oom_.census) details.push_back(fmt::format("Largest owners: {}.", largestOwners()));
    }

    std::string largestOwners() const {
        constexpr std::size_t kListed = 4;
        const Recording& recording = words_.recording;
        std::vector<std::string> parts;
        for (const Pile& pile : pilesIn(recording, words_.memory(oom_), oom_.census)) {
            if (parts.size() < kListed)
                parts.push_back(fmt::format("{} in {}", formatBytes(pile.bytes), pathOf(recording, pile)));
        }
        return parts.empty() ? "none in Python" : joined(parts, ", ");
    }

    void blameOwners(const char* subject, OwnerKind kind, std::int64_t bytes) {
        const Recording& recording = words_.recording;
        for (const OwnerId id : ownersIn(recording, oom_.census, oom_.space)) {
            if (!verdict_.owner && recording.owners[id].kind == kind)
                verdict_.owner = recording.text(recording.owners[id].path);
        }
        verdict_.message = fmt::format("{} still held {}, chiefly {}, and left no room for {}.", subject,
                                       formatBytes(bytes), verdict_.owner.value_or(""), asked_);
        verdict_.view = Verdict::View::Owners;
    }

    void blameFailedAttempt() {
        if (oom_.census) {
            blameOwners("An exception's traceback", OwnerKind::Traceback, oom_.inTracebacks);
        } else {
            verdict_.message =
                fmt::format("The pass that ran out before still held {}, and left no room for {}.",
                            formatBytes(oom_.inTracebacks), asked_);
            verdict_.details.emplace_back(
                "An exception keeps the locals of every frame that it came through, for as long as the "
                "except block runs.");
        }
        verdict_.remedy =
            "Leave the except block before you try again, and keep no reference to the "
            "exception. In a notebook, call traceback.clear_frames(sys.last_traceback).";
    }

    void blameLeak() {
        const Leak& worst = oom_.worstLeak();
        if (worst.keeper) verdict_.owner = pathOf(words_.recording, *worst.keeper);
        verdict_.message =
            fmt::format("{} had leaked {}{}, at {} each {}, and left no room for {}.",
                        verdict_.owner ? *verdict_.owner + ", filled at " + words_.site(worst.site) + ","
                                       : words_.site(worst.site),
                        worst.olderBytes > 0 ? "about " : "", formatBytes(worst.bytes + worst.olderBytes),
                        formatBytes(worst.bytesPerStep), roundNoun(worst), asked_);
        if (worst.keepsGraphs)
            verdict_.message =
                fmt::format("{}, which left no room for a request for {}.",
                            describeKeptGraphs(words_, oom_, worst), formatBytes(oom_.request));
        if (worst.olderBytes > 0)
            verdict_.details.push_back(
                fmt::format("Of that, {} is an estimate: blocks of the same size from before the recording.",
                            formatBytes(worst.olderBytes)));
        if (oom_.leaks.size() > 1)
            verdict_.details.push_back(fmt::format("All {} together held {}.",
                                                   formatCount(std::ssize(oom_.leaks), "leak"),
                                                   formatBytes(oom_.leaked)));
        verdict_.remedy =
            (worst.keeper || worst.keepsGraphs || (worst.marks & (GathersOutputs | MakesKvCache)) != 0
                 ? words_.remedy(oom_.space, worst)
                 : "Stop keeping the tensors that this line makes.") +
            " A larger device or another allocator setting would only delay the error.";
        verdict_.spansRecording = true;
    }

    void blameHoles() {
        verdict_.message =
            fmt::format("{} were free, but in no hole that could take {}.",
                        formatBytes(oom_.holes + (oom_.isCapped ? 0 : oom_.deviceFree.value_or(0))), asked_);
        if (oom_.pinningBlocks > 0)
            verdict_.details.push_back(
                fmt::format("Segments that were at least half empty could not be given back, chiefly because "
                            "of {} from {}.",
                            formatCount(oom_.pinningBlocks, "block"), words_.site(*oom_.site)));
        words_.recommend(
            verdict_, oom_.advice,
            oom_.outgrowsAnySetting()
                ? "No allocator setting is enough." + promise()
                : "Make long-lived tensors before large temporaries, or call torch.cuda.empty_cache() "
                  "in between, so that they do not land in the temporaries' segments.");
    }

    void blamePool() {
        if (2 * oom_.withheld > oom_.pooled) {
            verdict_.message =
                fmt::format("{} were cached and unused, but {} went to {}, which cannot use them.",
                            formatBytes(oom_.pooled), asked_, poolLabel(words_.recording, event_.pool));
            verdict_.remedy =
                "Call torch.cuda.empty_cache() before the graph is captured or the pool is used.";
            return;
        }
        verdict_.message =
            fmt::format("{} lay unused in private pools, chiefly {}, and could not serve {}.",
                        formatBytes(oom_.pooled), poolLabel(words_.recording, oom_.fullestPool), asked_);
        verdict_.remedy = words_.remedy("private_pool");
    }

    void blameOthers() {
        verdict_.message = fmt::format(
            "{}{} of the device's {} were held outside this job's PyTorch, and left no room for {}.",
            oom_.deviceFree ? "" : "At least ", formatBytes(*oom_.outside), formatBytes(*oom_.capacity),
            asked_);
        verdict_.remedy = kRemedyForOthers;
    }

    void nameLargestOwner() {
        constexpr std::int64_t kStandsOutFromOneIn = 4;
        if (!oom_.census) return;
        const std::vector<Pile> piles = pilesIn(words_.recording, words_.memory(oom_), oom_.census);
        if (piles.empty() || piles[0].bytes < oom_.allocated / kStandsOutFromOneIn) return;
        verdict_.owner = pathOf(words_.recording, piles[0]);
        verdict_.message += fmt::format(" {} was in {}.", formatBytes(piles[0].bytes), *verdict_.owner);
    }

    void blameSize() {
        const std::string wanted = formatBytes(oom_.allocated + oom_.request);
        const std::string limit = formatBytes(oom_.limit);
        verdict_.message = fmt::format("Tensors in use held {}, and {} would have made {}{}.",
                                       formatBytes(oom_.allocated), asked_, wanted,
                                       !oom_.deviceFree || oom_.isCapped ? ""
                                       : limit == wanted ? ", just more than PyTorch could get"
                                                         : ", where PyTorch could get " + limit);
        nameLargestOwner();
        if (oom_.request == 0)
            verdict_.message = fmt::format(
                "Memory ran out on {}. The file does not say how much was asked for.", words_.space(oom_));
        // A few temporaries are what any pass has when it fails.
        std::string useLess = oom_.relief.kind != Relief::Kind::Temporaries ? words_.remedy(oom_.relief) : "";
        if (useLess.empty())
            useLess = isServing(words_.recording) ? words_.remedy("serving") : kRemedyForSize;
        useLess += promise();
        if (oom_.exceedsDevice) {
            verdict_.remedy = kRemedyForHugeTensor;
        } else if (oom_.isCapped) {
            verdict_.remedy =
                "The device had room, so the process has a cap: see set_per_process_memory_fraction. Raise "
                "it, or else: " +
                useLess;
        } else {
            words_.recommend(verdict_, oom_.advice, useLess);
        }
        if (!oom_.capacity && oom_.deviceFree)
            verdict_.details.push_back(
                fmt::format("The file does not give the device's size. If that is well above {}, the rest "
                            "was held outside PyTorch.",
                            formatBytes(oom_.reserved + *oom_.deviceFree)));
    }

    const Wording& words_;
    const Oom& oom_;
    const MemoryEvent event_;
    const std::string asked_;
    Verdict verdict_;
};

} // namespace

std::pair<std::string_view, const char*> namesOfCause(OomCause cause) {
    constexpr std::array<std::pair<std::string_view, const char*>, 7> kNames{{
        {"capacity", "not enough room"},
        {"fragmentation", "fragmentation"},
        {"private_pool", "a private pool"},
        {"outside_torch", "memory outside PyTorch"},
        {"leak", "a leak"},
        {"garbage", "garbage"},
        {"failed_attempt", "an earlier failed attempt"},
    }};
    return kNames.at(static_cast<std::size_t>(cause));
}

Verdict word(const Wording& words, const Oom& oom) {
    return OomWording(words, oom).run();
}

} // namespace vramscope
