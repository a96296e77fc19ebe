#include "capture/host/session/census_feed.h"

#include "capture/host/census/owners.h"
#include "capture/protocol/packed_notice.h"

namespace vramscope {
namespace {

/// For a step's end and the GIL, and then for the census to be read and sent.
constexpr Duration kWaitForPoint = 5 * kSecond, kWaitForGraph = 11 * kSecond;
constexpr std::uint64_t kLargestGraph = std::uint64_t{2} << 30;

template <class Payload>
void give(const CensusFeed::Sink& sink, const Payload& payload, std::string_view text = {}) {
    sink({Payload::kKind, 0, 0, std::string(protocol::bytesOf(payload)).append(text)});
}

void giveOwner(const CensusFeed::Sink& sink, const FoundOwner& owner) {
    constexpr std::size_t kLongestText = 4000;
    std::string text;
    for (const std::string* part : {&owner.path, &owner.container, &owner.otherHolders, &owner.shapes})
        text.append(*part, 0, kLongestText).push_back('\0');
    give(sink,
         protocol::FoundOwner{owner.graphNodes, owner.items, owner.bound,
                              static_cast<std::uint32_t>(owner.kind), owner.isShared ? 1U : 0U},
         text);
    for (const auto* blocks : {&owner.blocks, &owner.freedWithIt}) {
        for (const FoundBlock& block : *blocks) {
            if (!block.space.isValid()) continue;
            give(sink, protocol::FoundBlock{block.address, block.bytes, block.viewedBytes,
                                            block.space.number(), static_cast<std::int32_t>(block.tensors),
                                            blocks != &owner.blocks ? 1U : 0U});
        }
    }
}

} // namespace

void CensusFeed::expectOne() {
    deadline_ = std::max(deadline_, protocol::now() + kWaitForPoint);
}

bool CensusFeed::take(const protocol::Record& record) {
    if (record.kind == protocol::Kind::CensusPoint) {
        sections_ = {};
        bytes_ = 0;
        deadline_ = protocol::now() + kWaitForGraph;
        shares_ = workers_.run(readShares_, nullptr);
    } else if (const auto memory = record.as<protocol::Memory>()) {
        // The state at attach comes first, and takes seconds with a million tensors.
        if (memory->action == protocol::Memory::BaselineBlock && deadline_ != 0) expectOne();
    } else if (const auto part = record.as<protocol::HeapPart>()) {
        const std::string_view bytes = record.body.substr(sizeof *part);
        if (part->section >= sections_.size() || bytes_ > kLargestGraph) return true;
        sections_[part->section].append(bytes);
        bytes_ += bytes.size();
        return true;
    } else if (const auto end = record.as<protocol::HeapEnd>()) {
        endGraph(*end);
        return true;
    }
    return false;
}

void CensusFeed::endGraph(const protocol::HeapEnd& end) {
    // A refusal has no serial number, and may come while another census is being sent.
    if (end.serial != 0 || !shares_.valid()) deadline_ = 0;
    if (end.serial == 0) return;
    census::Sections sections = std::exchange(sections_, {});
    auto shares = std::move(shares_);
    if (std::exchange(bytes_, 0) != end.bytes || end.bytes == 0 || !shares.valid()) {
        hasLostOne_ = true;
        return;
    }
    auto search = [sections = std::move(sections)]() mutable {
        return census::findOwners(census::HeapGraph(std::move(sections)));
    };
    searches_.push_back({end, workers_.run(std::move(search), nullptr), std::move(shares)});
}

void CensusFeed::deliver(const Sink& sink, bool waits) {
    const auto isReady = [](const auto& future) {
        return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    while (!searches_.empty() && (waits || (isReady(searches_[0].owners) && isReady(searches_[0].shares)))) {
        Search search = std::move(searches_[0]);
        searches_.pop_front();
        std::vector<FoundOwner> owners;
        try {
            owners = search.owners.get();
        } catch (const std::bad_alloc&) {
            hasLostOne_ = true;
            continue;
        }
        for (const FoundOwner& owner : owners) giveOwner(sink, owner);
        for (const ShareOfMemory& share : search.shares.get())
            give(sink,
                 protocol::Share{share.bytes, share.pid, share.space.number(),
                                 static_cast<std::uint32_t>(share.kind)},
                 share.name);
        give(sink, protocol::CensusEnd{search.end.objects, search.end.skipped, search.end.serial,
                                       search.end.isWhole});
    }
    if (std::exchange(hasLostOne_, false) || (waits && shares_.valid()))
        sink({protocol::Kind::Notice, 0, 0, protocol::noticeBody(protocol::Notice::Census, {"census_lost"})});
}

} // namespace vramscope
