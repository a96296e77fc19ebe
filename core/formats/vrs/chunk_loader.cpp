#include "core/formats/vrs/chunk_loader.h"

#include "core/formats/vrs/codec.h"
#include "core/formats/vrs/metadata_json.h"

namespace vramscope::vrs {
namespace {

std::vector<std::string> decodeStrings(std::string_view plain, std::size_t count) {
    if (plain.empty()) throw InvalidRow("a chunk of strings is empty");
    std::vector<std::string> strings;
    for (const std::uint64_t length : takeColumn(plain, count)) {
        if (length > plain.size()) throw InvalidRow("a string is cut short");
        strings.emplace_back(plain.substr(0, length));
        plain.remove_prefix(length);
    }
    return strings;
}

} // namespace

Salvage& ChunkLoader::salvage() {
    return salvage_ ? *salvage_ : salvage_.emplace(store_);
}

template <class Row>
void ChunkLoader::add(int device, Row&& row) {
    if constexpr (std::is_same_v<Row, StoredSlice>) {
        const SliceId id = store_.add(row.slice);
        if (row.duration != kUnknown) return store_.endSlice(id, row.end());
        if (archive_ != nullptr) archive_->addRunning(id);
    } else if constexpr (std::is_same_v<Row, SliceEnd>) {
        store_.endSlice(row.slice, row.end);
        if (archive_ != nullptr) archive_->addEnd(row);
    } else if constexpr (std::is_same_v<Row, Clock>) {
        store_.extendTo(row.time);
    } else if constexpr (requires { store_.add(device, row); }) {
        store_.add(device, row);
    } else {
        store_.add(std::forward<Row>(row));
    }
}

template <class Row>
void ChunkLoader::take(const ChunkHeader& header, std::vector<Row> rows) {
    if (salvage_) return salvage_->take(header, rows);
    if (const auto count = rowsIn(store_.current(), header.type, header.device);
        count && header.firstRow != *count)
        throw InvalidRow("a chunk is missing or repeated");
    for (Row& row : rows) add(header.device, std::move(row));
}

void ChunkLoader::load(const ChunkHeader& header, std::string_view stored, std::uint64_t offset) {
    if (header.type == ChunkType::End || header.type == ChunkType::Preview) return;
    const std::string plain = inflate(stored, header.plainBytes);
    const auto takeAs = [&]<class Row>(const Row&) { take(header, decodeRows<Row>(plain, header.rows)); };
    switch (header.type) {
    case ChunkType::Metadata:
        store_.metadata() = decodeMetadata(plain);
        return;
    case ChunkType::Strings:
        return take(header, decodeStrings(plain, header.rows));
    case ChunkType::Stacks:
        return takeAs(StackNode());
    case ChunkType::Modules:
        return takeAs(Module());
    case ChunkType::Tracks:
        return takeAs(Track());
    case ChunkType::SliceEnds:
        return takeAs(SliceEnd());
    case ChunkType::Usage:
        return takeAs(DeviceUsage());
    case ChunkType::Steps:
        return takeAs(Step());
    case ChunkType::Phases:
        return takeAs(Phase());
    case ChunkType::Gaps:
        return takeAs(Gap());
    case ChunkType::Markers:
        return takeAs(Marker());
    case ChunkType::Clock:
        return takeAs(Clock());
    case ChunkType::Slices:
        takeAs(StoredSlice());
        break;
    case ChunkType::GpuWork:
        takeAs(GpuWork());
        break;
    case ChunkType::Memory:
        takeAs(MemoryEvent());
        break;
    default: // From a later minor version.
        return;
    }
    // Salvaged rows differ from the file's.
    if (archive_ != nullptr && !salvage_) archive_->addChunk(header, stored, offset);
}

} // namespace vramscope::vrs
