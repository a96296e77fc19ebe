#include "capture/host/decode/census_decoder.h"

#include "core/base/notice_codes.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

/// Whether the tensors that have a Python object, but no path, are more than a trifle.
bool hasStrays(const std::vector<FoundOwner>& owners) {
    constexpr double kTrifle = 0.01;
    double all = 0;
    double strays = 0;
    for (const FoundOwner& owner : owners) {
        for (const FoundBlock& block : owner.blocks) {
            all += static_cast<double>(block.bytes);
            strays += owner.kind == OwnerKind::Native ? static_cast<double>(block.bytes) : 0;
        }
    }
    return strays > kTrifle * all;
}

} // namespace

void CensusDecoder::notePoint(const protocol::CensusPoint& point, Timestamp time) {
    static_assert(static_cast<int>(CensusReason::Count) == static_cast<int>(protocol::CensusReason::Count));
    if (point.reason >= protocol::CensusReason::Count) throw InvalidRow("a census has no known reason");
    points_[point.serial] = {
        {.time = time, .pause = point.pause, .reason = static_cast<CensusReason>(point.reason)},
        momentsNow(builder_.store().current())};
}

void CensusDecoder::add(const protocol::FoundOwner& owner, std::string_view text) {
    const auto next = [&text] {
        const std::string_view part = text.substr(0, text.find('\0'));
        text.remove_prefix(std::min(text.size(), part.size() + 1));
        return validUtf8(part);
    };
    owners_.push_back({next(), next(), next(), next(), static_cast<OwnerKind>(owner.kind),
                       owner.isShared != 0, owner.graphNodes, owner.items, owner.bound});
}

void CensusDecoder::add(const protocol::FoundBlock& block) {
    if (owners_.empty()) return;
    FoundOwner& owner = owners_.back();
    (block.isOnlyFreedWithIt != 0 ? owner.freedWithIt : owner.blocks)
        .push_back({MemorySpace::fromNumber(block.space), block.address,
                    std::clamp<std::int64_t>(block.bytes, 0, Store::kMaxBytes),
                    std::clamp<std::int64_t>(block.viewedBytes, 0, Store::kMaxBytes), block.tensors});
}

void CensusDecoder::add(const protocol::Share& share, std::string_view text) {
    shares_.emplace_back(Share{.space = MemorySpace::fromNumber(share.space),
                               .pid = share.pid,
                               .bytes = share.bytes,
                               .kind = static_cast<ShareKind>(share.kind)},
                         validUtf8(text));
}

void CensusDecoder::add(const protocol::CensusEnd& end) {
    const std::vector<FoundOwner> owners = std::exchange(owners_, {});
    const auto shares = std::exchange(shares_, {});
    auto point = points_.extract(end.serial);
    if (!point) return;
    auto& [census, moments] = point.mapped();
    census.objects = end.objects;
    census.isWhole = end.isWhole != 0;
    const CensusId id = addCensus(builder_.store(), builder_.symbols(), census, moments, owners);
    for (auto [share, name] : shares) {
        share.census = id;
        if (!name.empty()) share.name = builder_.symbols().string(name);
        builder_.store().add(share);
    }
    if (!census.isWhole) builder_.setNotice("census_in_part", {{"census_in_part", {census.objects}}});
    // Nearly every job has such data, so it is only news if it may hide an owner.
    if (end.skipped > 0 && hasStrays(owners))
        builder_.setNotice("census_skipped_data", {{"census_skipped_data", {end.skipped}}});
}

} // namespace vramscope
