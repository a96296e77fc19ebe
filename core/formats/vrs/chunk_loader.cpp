#include "core/formats/vrs/chunk_loader.h"

#include "core/formats/vrs/codec.h"
#include "core/formats/vrs/metadata_json.h"

namespace vramscope::vrs {

Salvage& ChunkLoader::salvage() {
    return salvage_ ? *salvage_ : salvage_.emplace(store_);
}

template <class Row>
void ChunkLoader::take(MemorySpace space, std::uint64_t firstRow, std::vector<Row> rows) {
    if (salvage_) return salvage_->take(space, firstRow, std::move(rows));
    if (firstRow != store_.current().rows<Row>(space).size())
        throw InvalidRow("a chunk is missing or repeated");
    for (Row& row : rows) {
        if constexpr (std::is_same_v<Row, std::string>) {
            store_.add(std::move(row));
        } else if constexpr (std::is_same_v<Row, Slice>) {
            const SliceId id = store_.add(row);
            if (archive_ != nullptr && row.end.get() == kNever) archive_->addRunning(id);
        } else {
            store_.add(space, row);
        }
    }
}

void ChunkLoader::load(const ChunkHeader& header, std::string_view stored, std::uint64_t offset) {
    if (header.type == ChunkType::End || header.type == ChunkType::Preview) return;
    const std::string plain = inflate(stored, header.plainBytes);
    if (header.type == ChunkType::Metadata) {
        store_.metadata() = decodeMetadata(plain);
    } else if (header.type == ChunkType::Clock) {
        for (const Clock& clock : decodeRows<Clock>(plain, header.rows)) store_.extendTo(clock.time);
    } else if (header.type == ChunkType::SliceEnds) {
        for (const SliceEnd& end : decodeRows<SliceEnd>(plain, header.rows)) {
            if (salvage_) {
                salvage_->endSlice(end);
            } else {
                store_.endSlice(end.slice, end.end);
                if (archive_ != nullptr) archive_->addEnd(end);
            }
        }
    }
    // A chunk of any other type is from a later minor version, and is passed over.
    withTableOf(header, [&]<class Row>(TableOf<Row>, MemorySpace space) {
        take(space, header.firstRow, decodeRows<Row>(plain, header.rows));
    });
    // Salvaged rows differ from the file's.
    if (archive_ != nullptr && !salvage_) archive_->addChunk(header, stored, offset);
}

} // namespace vramscope::vrs
