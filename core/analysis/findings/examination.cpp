#include "core/analysis/findings/examination.h"

#include <cmath>

#include "core/base/text.h"

namespace vramscope {

Examination::Examination(const Recording& recording, int device, std::optional<std::int64_t> givenCapacity)
    : recording(recording),
      device(device),
      memory(recording.memory.at(device)),
      capacity(givenCapacity && device != kCpu ? givenCapacity : recording.deviceInfo(device).capacity),
      sites(recording, memory, GroupBy::Site) {}

Finding Examination::start(FindingKind kind, std::string title, MemoryEventId subject) const {
    return {.kind = kind,
            .device = device,
            .title = std::move(title),
            .subject = subject,
            .time = memory.events[subject].time};
}

std::vector<Holder> Examination::largestHoldersAt(std::size_t moment) {
    constexpr std::size_t kListed = 4;
    if (!recording.metadata.hasLifetimes || !whyNoGroups(recording, GroupBy::Site).empty()) return {};
    std::vector<Holder> holders = holdersAt(sites, moment);
    holders.resize(std::min(kListed, holders.size()));
    return holders;
}

const WhatIf* Examination::whatIf() {
    if (!whatIf_ && whyNoReplay(recording, device).empty()) whatIf_.emplace(recording, device);
    return whatIf_ ? &*whatIf_ : nullptr;
}

void Examination::recommendSetting(Finding& finding, const std::string& otherwise) {
    finding.remedy = otherwise;
    if (leakFilledDevice) finding.remedy = "Mend the leak first.";
    if (leakFilledDevice || whatIf() == nullptr) return;
    if (!advice_) advice_ = adviceFrom(*whatIf_);
    if (!advice_->best) {
        finding.remedy += " " + conclusionOf(recording, *advice_);
        return;
    }
    const Prediction& best = advice_->trials[*advice_->best];
    const auto isThisOne = [&](MemoryEventId failure) { return memory.events[failure].time == finding.time; };
    if (std::any_of(best.failures.begin(), best.failures.end(), isThisOne)) return;
    finding.allocConf = best.scenario.settings.text;
    finding.remedy = conclusionOf(recording, *advice_);
}

std::string listOf(const std::vector<Holder>& holders) {
    std::vector<std::string> parts;
    for (const Holder& holder : holders)
        parts.push_back(formatBytes(holder.bytes) + " " +
                        (holder.site.label.starts_with('(') ? "" : "from ") + holder.site.label);
    return joined(parts, ", ");
}

std::string shareOf(std::int64_t part, std::int64_t whole) {
    return std::to_string(std::llround(100 * static_cast<double>(part) /
                                       static_cast<double>(std::max<std::int64_t>(1, whole)))) +
           " %";
}

} // namespace vramscope
