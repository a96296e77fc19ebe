#include "core/analysis/owners/accounts.h"

#include "core/analysis/owners/censuses.h"
#include "core/base/text.h"
#include "core/torch/memory_state.h"

namespace vramscope {
namespace {

using PartKind = Account::Kind;

class Accountant {
public:
    Accountant(const Recording& recording, CensusId census, MemorySpace space, std::vector<Share> shares)
        : recording_(recording), census_(census), shares_(std::move(shares)), account_{space} {}

    Account run() {
        account_.isOfCgroup = shareOf(ShareKind::Limit).has_value();
        account_.capacity = shareOf(account_.isOfCgroup ? ShareKind::Limit : ShareKind::Capacity).value_or(0);
        account_.used = shareOf(ShareKind::Used).value_or(0);
        add(PartKind::Tensors, ownedIn(Allocator::Torch));
        account_.space.isHost() ? addHost() : addDevice();
        add(PartKind::Remainder, account_.used - sum_);
        return std::move(account_);
    }

private:
    std::optional<std::int64_t> shareOf(ShareKind kind) const {
        const auto found = std::ranges::find(shares_, kind, &Share::kind);
        return found != shares_.end() ? std::optional(found->bytes) : std::nullopt;
    }
    MemorySpace spaceOf(Allocator allocator) const {
        MemorySpace space = account_.space;
        space.allocator = allocator;
        return space;
    }
    const SpaceMemory* memoryOf(Allocator allocator) const {
        const auto found = recording_.memory.find(spaceOf(allocator));
        return found != recording_.memory.end() ? &found->second : nullptr;
    }
    std::int64_t ownedIn(Allocator allocator) const {
        std::int64_t bytes = 0;
        for (const OwnerId id : ownersIn(recording_, census_, spaceOf(allocator)))
            bytes = std::min(bytes + recording_.owners[id].bytes, INT64_MAX / 8);
        return bytes;
    }
    /// No less than its tensors.
    std::int64_t reservedIn(Allocator allocator) const {
        const SpaceMemory* memory = memoryOf(allocator);
        return std::max(ownedIn(allocator), memory != nullptr ? memory->totalsAt(time()).reserved : 0);
    }
    Timestamp time() const { return recording_.censuses[census_].time; }

    void add(PartKind kind, std::int64_t bytes, std::string_view name = {}, std::int64_t number = 0) {
        if (bytes == 0 && kind != PartKind::Tensors) return;
        account_.parts.push_back({kind, bytes, std::string(name), number});
        sum_ = std::clamp(sum_ + bytes, INT64_MIN / 2, INT64_MAX / 2);
    }

    std::map<std::string_view, std::int64_t> bytesOfLibraries() const {
        const SpaceMemory* memory = memoryOf(Allocator::Driver);
        std::map<std::string_view, std::int64_t> libraries;
        if (memory == nullptr) return libraries;
        for (const MemoryEventId id : blocksAliveAt(*memory, memory->eventsBefore(time() + 1))) {
            const MemoryEvent& block = memory->events[id];
            std::int64_t& bytes =
                libraries[block.stack ? fileNameOf(recording_.text(recording_.stacks[block.stack].file))
                                      : ""];
            bytes = std::min(bytes + block.size, INT64_MAX / 8);
        }
        return libraries;
    }

    void addDevice() {
        add(PartKind::Cache, reservedIn(Allocator::Torch) - sum_);
        for (const auto& [name, bytes] : bytesOfLibraries()) add(PartKind::Library, bytes, name);
        const auto own = shareOf(ShareKind::OwnProcess);
        account_.knowsOwnProcess = own.has_value();
        if (own) add(PartKind::RestOfProcess, std::max<std::int64_t>(0, *own - sum_));
        for (const Share& share : shares_) {
            if (share.kind == ShareKind::OtherProcess)
                add(PartKind::OtherProcess, share.bytes, recording_.text(share.name), share.pid);
        }
    }

    void addHost() {
        // Older PyTorch has no total for its pinned cache. What it was seen to pin includes the newer
        // tensors.
        auto libraries = bytesOfLibraries();
        add(PartKind::Pinned,
            std::max(reservedIn(Allocator::Pinned), std::exchange(libraries["libtorch_cuda.so"], 0)));
        for (const auto& [name, bytes] : libraries) add(PartKind::Pinned, bytes, name);
        // The driver may map pinned memory as shared, so that part is no more than what is left.
        const std::int64_t own = shareOf(ShareKind::OwnProcess).value_or(sum_);
        add(PartKind::SharedMemory,
            std::max<std::int64_t>(0, std::min(shareOf(ShareKind::SharedMemory).value_or(0), own - sum_)));
        add(own < sum_ ? PartKind::Untouched : PartKind::RestOfProcess, own - sum_);
        std::int64_t workers = 0;
        std::int64_t bytes = 0;
        for (const Share& share : shares_) {
            if (share.kind != ShareKind::Worker) continue;
            ++workers;
            bytes = std::min(bytes + share.bytes, INT64_MAX / 8);
        }
        add(PartKind::Workers, bytes, {}, workers);
        add(PartKind::FileCache, shareOf(ShareKind::FileCache).value_or(0));
    }

    const Recording& recording_;
    CensusId census_;
    std::vector<Share> shares_;
    Account account_;
    std::int64_t sum_ = 0;
};

std::map<MemorySpace, std::vector<Share>> sharesAt(const Recording& recording, CensusId census) {
    std::map<MemorySpace, std::vector<Share>> shares;
    for (const Share& share : recording.shares) {
        if (census && share.census == census) shares[share.space].push_back(share);
    }
    return shares;
}

} // namespace

std::optional<Account> accountOf(const Recording& recording, CensusId census, MemorySpace space) {
    auto shares = sharesAt(recording, census).extract(space);
    if (!shares) return std::nullopt;
    return Accountant(recording, census, space, std::move(shares.mapped())).run();
}

std::vector<Account> accountsAt(const Recording& recording, CensusId census) {
    std::vector<Account> accounts;
    for (auto& [space, ofSpace] : sharesAt(recording, census))
        accounts.push_back(Accountant(recording, census, space, std::move(ofSpace)).run());
    std::ranges::stable_partition(accounts, [](const Account& account) { return !account.space.isHost(); });
    return accounts;
}

} // namespace vramscope
