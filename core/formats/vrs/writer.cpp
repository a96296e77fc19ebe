#include "core/formats/vrs/writer.h"

#include <utility>

#include "core/formats/vrs/codec.h"
#include "core/formats/vrs/metadata_json.h"
#include "core/ingest/preview.h"

namespace vramscope::vrs {
namespace {

/// Fewer are read in a moment.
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
                        int device) {
    const std::string stored = deflate(plain);
    ChunkHeader header{type,
                       static_cast<std::uint32_t>(stored.size()),
                       static_cast<std::uint32_t>(plain.size()),
                       static_cast<std::uint32_t>(rows),
                       firstRow,
                       device,
                       0};
    header.checksum = checksumOf(header, stored);
    sink_(std::string(bytesOf(header)) + stored);
    if (archive_ != nullptr) archive_->addChunk(header, stored, offset_ + sizeof header);
    offset_ += sizeof header + stored.size();
    if (progress_ != nullptr) progress_->advance(rows);
}

template <class RowAt>
void Writer::writeRows(ChunkType type, std::size_t first, std::size_t last, const RowAt& rowAt, int device) {
    // Cut where the pages are, so that reading one back unpacks no more than it.
    for (std::vector<decltype(rowAt(first))> rows; first < last; first += rows.size()) {
        rows.clear();
        for (std::size_t i = first; i < std::min(last, (first / kPageRows + 1) * kPageRows); ++i)
            rows.push_back(rowAt(i));
        writeChunk(type, encodeRows(std::span(rows)), rows.size(), first, device);
    }
}

template <class Table>
void Writer::writeNewRows(ChunkType type, const Table& table, int device) {
    const std::size_t first = std::exchange(rowsWritten_[{type, device}], table.size());
    writeRows(
        type, first, table.size(), [&table](std::size_t i) { return table[i]; }, device);
}

void Writer::writeStrings(const Column<std::string>& strings) {
    for (std::size_t& next = rowsWritten_[{ChunkType::Strings, 0}]; next < strings.size();) {
        Values lengths;
        std::string text;
        for (; next < strings.size() && lengths.size() < kMaxChunkRows && text.size() < kMaxChunkBytes / 2;
             ++next) {
            lengths.push_back(strings[next].size());
            text += strings[next];
        }
        std::string plain;
        appendColumn(plain, lengths);
        writeChunk(ChunkType::Strings, plain + text, lengths.size(), next - lengths.size());
    }
}

void Writer::writeSlices(const Recording& recording) {
    // An end beyond the snapshot belongs to a later one.
    const auto isRunning = [&](SliceId id) { return recording.slices[id].end.get() > recording.range.end; };
    std::vector<SliceEnd> ended;
    std::erase_if(running_, [&](SliceId id) {
        if (isRunning(id)) return false;
        ended.push_back({id, recording.rangeOf(id).end});
        return true;
    });
    writeRows(ChunkType::SliceEnds, 0, ended.size(), [&ended](std::size_t i) { return ended[i]; });
    for (std::size_t i = 0; i < ended.size() && archive_ != nullptr; ++i) archive_->addEnd(ended[i]);

    const std::size_t first = std::exchange(rowsWritten_[{ChunkType::Slices, 0}], recording.slices.size());
    writeRows(ChunkType::Slices, first, recording.slices.size(), [&](std::size_t i) {
        const SliceId id(i);
        if (!isRunning(id)) return StoredSlice{recording.slices[id], recording.rangeOf(id).duration()};
        running_.push_back(id);
        if (archive_ != nullptr) archive_->addRunning(id);
        return StoredSlice{recording.slices[id], kUnknown};
    });
}

void Writer::append(const Recording& recording) {
    if (metadata_ != recording.metadata) writeChunk(ChunkType::Metadata, encodeMetadata(recording.metadata));
    metadata_ = recording.metadata;
    // A table comes after those that it refers to.
    writeStrings(recording.strings);
    writeNewRows(ChunkType::Stacks, recording.stacks);
    writeNewRows(ChunkType::Modules, recording.moduleUpdates);
    writeNewRows(ChunkType::Tracks, recording.tracks);
    writeSlices(recording);
    writeNewRows(ChunkType::GpuWork, recording.gpuWork);
    for (const auto& [device, memory] : recording.memory) {
        writeNewRows(ChunkType::Memory, memory.events, device);
        writeNewRows(ChunkType::Usage, memory.usage, device);
    }
    writeNewRows(ChunkType::Steps, recording.stepCandidates);
    writeNewRows(ChunkType::Phases, recording.phases);
    writeNewRows(ChunkType::Gaps, recording.gaps);
    writeNewRows(ChunkType::Markers, recording.markers);
    writeRows(ChunkType::Clock, 0, 1, [&recording](std::size_t) { return Clock{recording.range.end}; });
}

void Writer::finish(const Recording& recording) {
    append(recording);
    // Again, in case the first is damaged.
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
