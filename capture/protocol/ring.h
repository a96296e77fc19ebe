// A shared-memory queue of variable-length records, with many writers and one reader.
//
// A writer reserves words by compare-and-swap on `head`, fills them, and publishes the first word last. The
// reader copies a record out, zeroes its words and advances `tail`. Nobody ever waits: when the ring is full
// the record is counted as lost, and so is every later one until half the ring is free. That makes one gap
// where there would otherwise be many, and a Gap record marks its place.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "capture/protocol/short_records.h"

namespace vramscope::protocol {

struct RingHeader {
    // All that a writer needs for a record is in one cache line, which the reader leaves alone.
    alignas(64) std::atomic<std::uint64_t> head;
    std::atomic<std::uint64_t> knownTail; // What a writer last saw of `tail`.
    std::atomic<std::uint64_t> lost;      // Since the last Gap record.
    std::atomic<std::int64_t> lostSince;
    alignas(64) std::atomic<std::uint64_t> tail;
};

struct RecordHeader {
    Kind kind;
    std::uint16_t bodyBytes; // Payload and text.
    std::uint32_t thread;
};
static_assert(sizeof(RecordHeader) == 8);

inline constexpr std::size_t kMaxTextBytes = 32'000;

/// A view of ring memory. `words` must be a power of two.
class Ring {
public:
    Ring(void* memory, std::size_t words)
        : header_(static_cast<RingHeader*>(memory)),
          words_(reinterpret_cast<std::uint64_t*>(header_ + 1)),
          capacity_(words) {}

    static constexpr std::size_t bytesFor(std::size_t words) { return sizeof(RingHeader) + words * 8; }

protected:
    static constexpr std::size_t kPrefixWords = 2; // RecordHeader and time.

    static constexpr std::size_t wordsFor(std::size_t bodyBytes) {
        return kPrefixWords + (bodyBytes + 7) / 8;
    }
    std::uint64_t& at(std::uint64_t position) const { return words_[position & (capacity_ - 1)]; }

    RingHeader* header_;
    std::uint64_t* words_;
    std::size_t capacity_;
};

class RingWriter : public Ring {
public:
    using Ring::Ring;

    template <class Payload>
    bool write(std::uint32_t thread, std::int64_t time, const Payload& payload, std::string_view text = {}) {
        return (text.empty() && putQuickly(thread, time, payload)) ||
               writeAnyhow({Payload::kKind, 0, thread}, time, bytesOf(payload), text);
    }

    std::uint64_t bytesWritten() const { return header_->head.load(std::memory_order_relaxed) * 8; }

    std::uint64_t bytesWaiting() const {
        const std::uint64_t tail = header_->tail.load(std::memory_order_acquire);
        return bytesWritten() - tail * 8;
    }
    std::size_t capacityBytes() const { return capacity_ * 8; }

    void countLost(std::uint64_t count, std::int64_t since) {
        if (header_->lost.fetch_add(count, std::memory_order_relaxed) == 0) {
            header_->lostSince.store(since, std::memory_order_relaxed);
        }
    }

private:
    static constexpr std::size_t kPrefetchWords = 64;

    /// The usual case, in as few instructions as can be: there is room before the ring's end, and no other
    /// thread is writing.
    template <class Payload>
    bool putQuickly(std::uint32_t thread, std::int64_t time, const Payload& payload) {
        constexpr std::size_t kWords = wordsFor(sizeof payload);
        std::uint64_t start = header_->head.load(std::memory_order_relaxed);
        const std::size_t capacity = capacity_, offset = start & (capacity - 1);
        std::uint64_t* const record = words_ + offset;
        if (header_->lost.load(std::memory_order_relaxed) != 0 || offset + kWords > capacity ||
            start + kWords > header_->knownTail.load(std::memory_order_acquire) + capacity ||
            !header_->head.compare_exchange_weak(start, start + kWords, std::memory_order_relaxed))
            [[unlikely]]
            return false;
        // The next compare-and-swap would wait for stores that miss the cache.
        __builtin_prefetch(record + kPrefetchWords, 0, 0);
        if (kWords > 8) __builtin_prefetch(record + kPrefetchWords + 8, 0, 0);
        record[1] = static_cast<std::uint64_t>(time);
        std::memcpy(record + kPrefixWords, &payload, sizeof payload);
        publish(*record, {Payload::kKind, sizeof payload, thread});
        return true;
    }

    [[gnu::noinline]] bool writeAnyhow(RecordHeader header, std::int64_t time, std::string_view payload,
                                       std::string_view text) {
        const bool inGap = header_->lost.load(std::memory_order_relaxed) != 0;
        if ((!inGap || closeGap(header.thread, time)) && put(header, time, payload, text)) return true;
        countLost(1, time);
        return false;
    }

    bool closeGap(std::uint32_t thread, std::int64_t time) {
        const std::uint64_t tail = header_->tail.load(std::memory_order_acquire);
        if (header_->head.load(std::memory_order_relaxed) - tail > capacity_ / 2) return false;
        const Gap gap{header_->lostSince.load(std::memory_order_relaxed), header_->lost.exchange(0)};
        if (gap.count == 0 || put({Kind::Gap, 0, thread}, time, bytesOf(gap), {})) return true;
        countLost(gap.count, gap.since);
        return false;
    }

    bool put(RecordHeader header, std::int64_t time, std::string_view payload, std::string_view text) {
        text = text.substr(0, kMaxTextBytes);
        header.bodyBytes = static_cast<std::uint16_t>(payload.size() + text.size());
        const std::size_t words = wordsFor(header.bodyBytes);
        std::uint64_t start = header_->head.load(std::memory_order_relaxed), tail = 0;
        do {
            tail = header_->tail.load(std::memory_order_acquire);
            if (start + words > tail + capacity_) return false;
        } while (!header_->head.compare_exchange_weak(start, start + words, std::memory_order_relaxed));
        header_->knownTail.store(tail, std::memory_order_release);

        at(start + 1) = static_cast<std::uint64_t>(time);
        const std::uint64_t body = (start + kPrefixWords) * 8;
        copyIn(body, payload.data(), payload.size());
        if (!text.empty()) copyIn(body + payload.size(), text.data(), text.size());
        publish(at(start), header);
        return true;
    }

    static void publish(std::uint64_t& first, RecordHeader header) {
        std::atomic_ref(first).store(std::bit_cast<std::uint64_t>(header), std::memory_order_release);
    }

    void copyIn(std::uint64_t bytePosition, const void* source, std::size_t size) {
        auto* bytes = reinterpret_cast<char*>(words_);
        const std::size_t offset = bytePosition & (capacity_ * 8 - 1);
        const std::size_t room = capacity_ * 8 - offset;
        if (size <= room) {
            std::memcpy(bytes + offset, source, size);
        } else {
            std::memcpy(bytes + offset, source, room);
            std::memcpy(bytes, static_cast<const char*>(source) + room, size - room);
        }
    }
};

/// A record copied out of the ring. `body` is valid until the next read.
struct Record {
    Kind kind;
    std::uint32_t thread;
    std::int64_t time;
    std::string_view body;

    /// Nothing if it is of another kind, or too short.
    template <class Payload>
    std::optional<Payload> as() const {
        if (kind != Payload::kKind || body.size() < sizeof(Payload)) return std::nullopt;
        Payload payload{};
        std::memcpy(&payload, body.data(), sizeof payload);
        return payload;
    }
};

/// Trusts nothing in the shared memory: every access is masked into the ring.
class RingReader : public Ring {
public:
    using Ring::Ring;

    std::optional<Record> read() {
        const std::uint64_t first = std::atomic_ref(at(position_)).load(std::memory_order_acquire);
        if (first == 0 || position_ - freed_ > capacity_ / 64)
            header_->tail.store(freed_ = position_, std::memory_order_release);
        if (first == 0) return std::nullopt;
        RecordHeader header{};
        std::memcpy(&header, &first, sizeof header);
        const auto time = static_cast<std::int64_t>(at(position_ + 1));
        const std::size_t words = wordsFor(header.bodyBytes);
        for (std::size_t i = kPrefixWords; i < words; ++i) body_[i - kPrefixWords] = at(position_ + i);
        for (std::size_t i = 0; i < words; ++i) at(position_ + i) = 0;
        position_ += words;
        const Record record{header.kind,
                            header.thread,
                            time,
                            {reinterpret_cast<const char*>(body_.data()), header.bodyBytes}};
        if (const auto begin = record.as<OperatorBegin>()) return replaced(record, begin->inFull());
        if (const auto end = record.as<OperatorEnd>()) return replaced(record, end->inFull());
        if (const auto block = record.as<CpuBlock>()) return replaced(record, block->inFull());
        if (const auto freed = record.as<CpuFree>()) return replaced(record, freed->inFull());
        return record;
    }

    /// Losses that no Gap record has reported, for when the writers are gone.
    Gap unreportedGap() const { return {header_->lostSince.load(), header_->lost.load()}; }

private:
    template <class Payload>
    Record replaced(const Record& record, const Payload& payload) {
        std::memcpy(body_.data(), &payload, sizeof payload);
        return {Payload::kKind,
                record.thread,
                record.time,
                {reinterpret_cast<const char*>(body_.data()), sizeof payload}};
    }

    std::uint64_t position_ = 0, freed_ = 0;
    std::vector<std::uint64_t> body_ = std::vector<std::uint64_t>(wordsFor(UINT16_MAX));
};

} // namespace vramscope::protocol
