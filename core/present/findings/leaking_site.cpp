#include <fmt/core.h>

#include <sstream>

#include "core/present/findings/wording.h"
#include "core/present/words/owners.h"

namespace vramscope {
namespace {

/// Whether another of its holders is outside its container.
bool isHeldElsewhere(const Recording& recording, const Owner& owner) {
    std::istringstream others{std::string(recording.text(owner.otherHolders))};
    for (std::string other; owner.isShared && std::getline(others, other);) {
        if (!owner.container || !other.starts_with(recording.text(owner.container))) return true;
    }
    return false;
}

/// As in `tasks[*] → handle() local y`, or `work() local y` in many threads.
bool isOfFrames(const Recording& recording, const Owner& owner) {
    constexpr std::string_view kLocal = "() local ";
    const std::string_view path = recording.text(owner.path);
    const std::string_view container = recording.text(owner.container);
    const std::size_t local = container.rfind(kLocal);
    return path.find(kLocal, container.size()) != std::string_view::npos ||
           (owner.items > 1 && local != std::string_view::npos &&
            container.find_first_of(".[ ", local + kLocal.size()) == std::string_view::npos);
}

void nameKeeper(Verdict& verdict, const Wording& words, const Leak& leak, const Pile& pile) {
    verdict.owner = pathOf(words.recording, pile);
    verdict.message = fmt::format(
        "{} keeps {} more on {} each {}, made {}{}. It holds {} by now.", *verdict.owner,
        formatBytes(leak.bytesPerStep), words.space(verdict), roundNoun(leak),
        leak.site.kind == Site::Kind::Unsampled ? "in unsampled steps" : "at " + words.site(leak.site),
        leak.lines > 1 ? " and " + formatCount(leak.lines - 1, "other line") : "", formatBytes(leak.bytes));
    if (pile.earlierBytes > 0)
        verdict.details.push_back(
            fmt::format("{} of that had piled up before the recording.", formatBytes(pile.earlierBytes)));
    if (const Owner& largest = words.recording.owners[pile.owners[0]];
        isHeldElsewhere(words.recording, largest))
        verdict.details.push_back(
            fmt::format("They are {}, which must let go too.", remarkOn(words.recording, largest)));
    verdict.view = Verdict::View::Owners;
}

} // namespace

std::string Wording::remedy(MemorySpace space, const Leak& leak) const {
    if (leak.keepsGraphs) return remedy("evaluation_graph");
    if ((leak.marks & GathersOutputs) != 0) return remedy("gathered_outputs");
    const std::string_view owner =
        leak.keeper ? recording.text(recording.owners[leak.keeper->owners[0]].path) : "";
    if (const std::string_view known =
            remedyForKnownLeak(recording, recording.memory.at(space).events[leak.example].stack, owner);
        !known.empty())
        return std::string(known);
    if (leak.isPerRequest && (namesKvCache(owner) || (leak.marks & MakesKvCache) != 0))
        return remedy("kept_kv_cache");
    if (space.allocator == Allocator::Pinned) return remedy("pinned");
    if (leak.regrows)
        return fmt::format(
            "A tensor is rebuilt larger each time, as by torch.cat. {}, or keep a running total.",
            space.isHost() ? "Write its parts to a file" : "Move its parts to the CPU");
    if (!leak.keeper)
        return "Find the list, dict or autograd graph that keeps these tensors. Keep .item() or "
               ".detach().cpu() instead, or bound it.";
    const auto isOfKind = [&](OwnerKind kind) {
        return std::ranges::any_of(leak.keeper->owners, [&](OwnerId id) {
            const Owner& owner = recording.owners[id];
            return owner.kind == kind && !isLeftAtExit(recording, owner) &&
                   (owner.bytes >= leak.keeper->bytes / 4 || owner.graphNodes >= kFewestGraphNodes);
        });
    };
    const Owner& largest = recording.owners[leak.keeper->owners[0]];
    if (largest.kind == OwnerKind::Parameter)
        return "Modules or parameters are made again and again, and the old ones stay. Make them once, or "
               "delete those that are done with.";
    if (isOfKind(OwnerKind::Traceback)) return kRemedyForException;
    if (isOfKind(OwnerKind::Autograd)) return kRemedyForGraph;
    if (recording.text(leak.keeper->container).ends_with("_hooks[*]"))
        return "A hook is registered each time, and never removed. Register it once, or call remove() on its "
               "handle.";
    if (isOfFrames(recording, largest))
        return "These are the locals of tasks, threads or generators that do not finish. Let each one end, "
               "or cancel or close it.";
    if (isSmallView(largest))
        return fmt::format(
            "These are views of {} in all, and each keeps its whole base. Keep a .clone() of the part "
            "instead.",
            formatBytes(largest.viewedBytes));
    if (leak.keeper->bound > 0)
        return fmt::format("Its limit of {} is more than fits. Lower it.",
                           formatCount(leak.keeper->bound, "item"));
    return fmt::format(
        "Keep {} instead, clear the container as you go, or bound it, as deque(maxlen=…) and "
        "lru_cache(maxsize=…) do.",
        space.isHost() ? ".item() or a running total" : ".item() or .detach().cpu()");
}

std::string describeKeptGraphs(const Wording& words, const Finding& finding, const Leak& leak) {
    return fmt::format(
        "The evaluation at {} keeps each batch's autograd graph{}: {} a batch on {}, and {} after {} of them",
        words.site(leak.site), leak.keeper ? " through " + pathOf(words.recording, *leak.keeper) : "",
        formatBytes(leak.bytesPerStep), words.space(finding), formatBytes(leak.bytes),
        formatCount(static_cast<std::int64_t>(leak.steps)));
}

Verdict word(const Wording& words, const LeakingSite& finding) {
    constexpr std::int64_t kGiB = 1 << 30;
    constexpr std::int64_t kVisibleFromOneIn = 10; // Of the plot's height.
    const Leak& leak = finding.leak;
    const char* round = roundNoun(leak);
    Verdict verdict = startVerdict(finding, "leak", "Leak");
    verdict.message = fmt::format(
        "{} keeps {} more on {} each {}.",
        leak.site.kind == Site::Kind::Unsampled ? "Something in the unsampled steps" : words.site(leak.site),
        formatBytes(leak.bytesPerStep), words.space(finding), round);
    if (leak.keeper) nameKeeper(verdict, words, leak, *leak.keeper);
    if (leak.keepsGraphs) {
        verdict.title = "Evaluation keeps its graphs";
        verdict.message = describeKeptGraphs(words, finding, leak) + ".";
    } else {
        verdict.details.push_back(fmt::format("It grew for {} with no sign of stopping, to {}.",
                                              formatCount(static_cast<std::int64_t>(leak.steps), round),
                                              formatBytes(leak.bytes)));
    }
    if (leak.site.kind == Site::Kind::Unsampled) {
        verdict.details.emplace_back(
            "No sampled step has shown its line. A larger --budget, or none, would.");
    } else if (words.recording.isSampled()) {
        verdict.details.push_back(fmt::format(
            "Its line and its pace are from the sampled steps.{}",
            leak.unsampledBytes > 0
                ? " What it made in the others is told by the sizes of its blocks, and is an estimate."
                : ""));
    }
    if (finding.filledDevice) {
        verdict.message += " It has filled the device.";
    } else if (finding.stepsLeft) {
        verdict.message += *finding.stepsLeft == 0 ? fmt::format(" The device fills in the next {}.", round)
                                                   : fmt::format(" The device fills in about {}.",
                                                                 formatCount(*finding.stepsLeft, round));
    } else if (!finding.space.isHost() && !leak.keepsGraphs) {
        verdict.details.push_back(fmt::format(
            "That is 1 GiB every {}. {}",
            formatCount(std::max<std::int64_t>(1, kGiB / leak.bytesPerStep), round),
            finding.jobGoesOn ? "The file does not give the device's size." : "The job has stopped since."));
    }
    verdict.remedy = words.remedy(finding.space, leak);
    if (!finding.filledDevice && !leak.keeper && !leak.keepsGraphs)
        verdict.remedy += " If it is a cache that is still filling, a longer recording will show that.";
    verdict.figures = {{"bytes_per_step", leak.bytesPerStep},
                       {"leaked_bytes", leak.bytes},
                       {"steps_until_full", finding.filledDevice ? 0 : finding.stepsLeft.value_or(kUnknown)}};
    verdict.spansRecording = true;
    verdict.showsSiteAlone =
        leak.site.frame && leak.bytes < words.memory(finding).peak.allocated / kVisibleFromOneIn;
    return verdict;
}

} // namespace vramscope
