#include "capture/host/schedule/history.h"
#include "core/base/notice_codes.h"

namespace vramscope {
namespace {

using protocol::Kind;
using protocol::Record;

constexpr std::size_t kChunkBytes = std::size_t{128} << 10;

struct Prefix {
    protocol::RecordHeader header;
    std::int64_t time;
};

bool isEvent(const Record& record) {
    if (const auto memory = record.as<protocol::Memory>())
        return memory->action <= protocol::Memory::OutOfMemory ||
               memory->action >= protocol::Memory::DriverAlloc;
    return record.kind == Kind::CallBegin || record.kind == Kind::GpuWork;
}

} // namespace

template <class Visit>
void History::forEachRecord(const Chunk& chunk, const Visit& visit) {
    RecordNumber number = chunk.first;
    for (std::string_view rest = chunk.bytes; !rest.empty(); ++number) {
        Prefix prefix{};
        std::memcpy(&prefix, rest.data(), sizeof prefix);
        const auto& [kind, size, thread] = prefix.header;
        visit(number, Record{kind, thread, prefix.time, rest.substr(sizeof prefix, size)});
        rest.remove_prefix(sizeof prefix + size);
    }
}

void History::push(const Record& record) {
    const std::size_t size = sizeof(Prefix) + record.body.size();
    if (chunks_.empty() || chunks_.back()->bytes.size() + size > kChunkBytes)
        chunks_.emplace_back(std::make_shared<Chunk>(Chunk{end_, events_}))->bytes.reserve(kChunkBytes);
    const Prefix prefix{{record.kind, static_cast<std::uint16_t>(record.body.size()), record.thread},
                        record.time};
    chunks_.back()->bytes.append(protocol::bytesOf(prefix)).append(record.body);
    ++end_;
    events_ += isEvent(record) ? 1 : 0;
}

void History::forgetBefore(RecordNumber record) {
    for (; chunks_.size() > 1 && chunks_[1]->first <= record; chunks_.pop_front())
        forEachRecord(*chunks_[0], [this](RecordNumber, const Record& old) { state_.decoder.skim(old); });
    if (!chunks_.empty()) withdrawn_.erase(withdrawn_.begin(), withdrawn_.lower_bound(chunks_[0]->first));
}

RecordNumber History::startOfLast(std::int64_t events) const {
    const std::int64_t earlier = events_ - events;
    const auto next = std::partition_point(chunks_.begin(), chunks_.end(),
                                           [&](const auto& chunk) { return chunk->eventsBefore < earlier; });
    if (next == chunks_.begin()) return chunks_.empty() ? 0 : chunks_[0]->first;
    std::int64_t seen = next[-1]->eventsBefore;
    RecordNumber start = 0;
    forEachRecord(*next[-1], [&](RecordNumber number, const Record& record) {
        if (isEvent(record) && ++seen == earlier) start = number + 1;
    });
    return start;
}

History::Excerpt History::excerpt(const Stretch& stretch) const {
    Excerpt excerpt;
    excerpt.stretch_ = stretch;
    excerpt.state_ = std::make_shared<State>(state_);
    excerpt.chunks_.assign(chunks_.begin(), chunks_.end());
    if (!chunks_.empty()) excerpt.chunks_.back() = std::make_shared<Chunk>(*chunks_.back());
    excerpt.withdrawn_ = withdrawn_;
    return excerpt;
}

std::size_t History::Excerpt::bytes() const {
    // These are rough sizes of the folded state and of one record. They only ration the queue of windows.
    constexpr std::size_t kState = std::size_t{1} << 20;
    constexpr std::size_t kRecord = 64;
    return kState + kRecord * (stretch_.end - stretch_.first);
}

RecordingPtr History::Excerpt::build() {
    RecordDecoder& decoder = state_->decoder;
    std::optional<std::pair<std::uint32_t, std::uint32_t>> launches; // The lowest and highest correlation.
    const auto noteLaunch = [&](std::uint32_t id) {
        if (!stretch_.hasKernels) return;
        launches = launches ? std::pair(std::min(launches->first, id), std::max(launches->second, id))
                            : std::pair(id, id);
    };
    TimeRange times{INT64_MAX, 0}; // Of the stretch's records, on the agent's clock.
    const auto visit = [&](RecordNumber number, const Record& record) {
        if (withdrawn_.contains(number)) return;
        // The host's own records have no time.
        if (number < stretch_.first || (!decoder.hasStarted() && record.time <= 0))
            return decoder.skim(record);
        if (!decoder.hasStarted()) decoder.startAt(record.time, stretch_.startsWithStep);
        if (const auto work = record.as<protocol::GpuWork>();
            work &&
            !(launches && work->correlation >= launches->first && work->correlation <= launches->second))
            return;
        const bool isLate = number >= stretch_.end;
        if (!isLate)
            times = {std::min(times.start, record.time > 0 ? record.time : times.start),
                     std::max(times.end, record.time)};
        if (const auto launch = record.as<protocol::PastLaunch>()) {
            if (launch->start < times.start || (isLate && launch->middle > times.end)) return;
            noteLaunch(launch->correlation);
        }
        if (isLate) return decoder.decodeLate(record);
        if (const auto launch = record.as<protocol::Launch>()) noteLaunch(launch->correlation);
        decoder.decode(record);
    };
    for (const auto& chunk : std::exchange(chunks_, {})) forEachRecord(*chunk, visit);
    decoder.finish();
    RecordingBuilder& builder = state_->builder;
    if (!stretch_.hasKernels) {
        builder.metadata().hasKernels = false;
        builder.setNotice(notice::kKernels, {{"window_for_memory"}});
    }
    return builder.store().snapshot();
}

} // namespace vramscope
