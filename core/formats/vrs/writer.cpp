#include "core/formats/vrs/writer.h"

#include <utility>

#include "core/formats/vrs/codec.h"
#include "core/formats/vrs/metadata_json.h"
#include "core/ingest/preview.h"

namespace vramscope::vrs {
namespace {

/// A recording with fewer events is read in a moment, and needs no preview.
constexpr std::size_t kEventsWorthAPreview = 1'000'000;

template <class T>
std::string_view bytesOf(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

} // namespace

Writer::Writer(Sink sink, Progress* progress, FileArchive* archive)
    : sink_(std::move(sink)), progress_(progress), archive_(archive) {
    sink_(bytesOf(FileHeader()));
}

void Writer::writeChunk(ChunkType type, std::string_view plain, std::size_t rows, std::size_t firstRow,
                        std::int32_t space) {
    const std::string stored = deflate(plain);
    ChunkHeader header{type,
                       static_cast<std::uint32_t>(stored.size()),
                       static_cast<std::uint32_t>(plain.size()),
                       static_cast<std::uint32_t>(rows),
                       firstRow,
                       space,
                       0};
    header.checksum = checksumOf(header, stored);
    sink_(std::string(bytesOf(header)) + stored);
    if (archive_ != nullptr) archive_->addChunk(header, stored, offset_ + sizeof header);
    offset_ += sizeof header + stored.size();
    if (progress_ != nullptr) progress_->advance(rows);
}

template <class Rows>
void Writer::writeNewRows(const Recording& recording, MemorySpace space, const Rows& rows) {
    using Row = typename Rows::Row;
    std::vector<Row> chunk;
    for (std::size_t& next = rowsWritten_[tableKey<Row>(space)]; next < rows.size();) {
        // Cut where the pages are, so that reading one back unpacks no more than it.
        const std::size_t first = next, last = std::min(rows.size(), (first / kPageRows + 1) * kPageRows);
        chunk.clear();
        for (std::size_t textBytes = 0; next < last && textBytes < kMaxChunkBytes / 2; ++next) {
            chunk.push_back(rows.inPlace(next));
            if constexpr (std::is_same_v<Row, Slice>) noteIfRunning(recording, SliceId(next), chunk.back());
            if constexpr (std::is_same_v<Row, std::string>) textBytes += chunk.back().size();
        }
        writeChunk(kChunkOf<Row>, encodeRows(chunk), chunk.size(), first,
                   TableOf<Row>::kIsPerSpace ? space.number() : 0);
    }
}

/// An end beyond the snapshot belongs to a later one.
void Writer::noteIfRunning(const Recording& recording, SliceId id, Slice& slice) {
    if (slice.end.get() <= recording.range.end) return;
    slice.end.set(kNever);
    running_.push_back(id);
    if (archive_ != nullptr) archive_->addRunning(id);
}

void Writer::writeSliceEnds(const Recording& recording) {
    std::vector<SliceEnd> ended;
    std::erase_if(running_, [&](SliceId id) {
        const Timestamp end = recording.slices[id].end.get();
        if (end <= recording.range.end) ended.push_back({id, end});
        return end <= recording.range.end;
    });
    for (std::size_t first = 0; first < ended.size(); first += kPageRows) {
        const std::span part = std::span(ended).subspan(first, std::min(kPageRows, ended.size() - first));
        writeChunk(ChunkType::SliceEnds, encodeRows(std::vector(part.begin(), part.end())), part.size(),
                   first);
    }
    for (std::size_t i = 0; i < ended.size() && archive_ != nullptr; ++i) archive_->addEnd(ended[i]);
}

void Writer::append(const Recording& recording) {
    if (metadata_ != recording.metadata) writeChunk(ChunkType::Metadata, encodeMetadata(recording.metadata));
    metadata_ = recording.metadata;
    writeSliceEnds(recording);
    forEachTable([&]<class Row>(TableOf<Row>) {
        recording.forEachPartOf<Row>(
            [&](MemorySpace space, const auto& rows) { writeNewRows(recording, space, rows); });
    });
    writeChunk(ChunkType::Clock, encodeRows(std::vector{Clock{recording.range.end}}), 1);
}

void Writer::finish(const Recording& recording) {
    append(recording);
    // The metadata is written again, in case its first copy is damaged.
    writeChunk(ChunkType::Metadata, encodeMetadata(recording.metadata));
    std::string preview;
    if (recording.eventCount() >= kEventsWorthAPreview) {
        Writer writer([&preview](std::string_view bytes) { preview += bytes; });
        writer.append(*previewOf(recording));
        writer.writeChunk(ChunkType::End, {});
    }
    const bool hasPreview = !preview.empty() && preview.size() <= kMaxChunkBytes / 2;
    const std::uint64_t start = offset_;
    if (hasPreview) writeChunk(ChunkType::Preview, preview);
    writeChunk(ChunkType::End, {}, 0, hasPreview ? start : 0);
}

void save(const Recording& recording, const std::string& path, Progress* progress) {
    OutputFile file(path);
    Writer(file, progress).finish(recording);
    file.publish();
}

} // namespace vramscope::vrs
