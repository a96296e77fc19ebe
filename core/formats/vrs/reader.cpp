#include "core/formats/vrs/reader.h"

#include <cstring>
#include "core/base/text.h"
#include "core/formats/unreadable.h"
#include "core/formats/vrs/codec.h"
#include "core/formats/vrs/metadata_json.h"
#include "core/store/store.h"

namespace vramscope::vrs {
namespace {

bool readExactly(Input& input, void* target, std::size_t size) {
    return input.readFully(static_cast<char*>(target), size) == size;
}

class ChunkLoader {
public:
    ChunkLoader(Store& store, const ChunkHeader& header, std::string_view plain)
        : store_(store), recording_(store.current()), header_(header), plain_(plain) {}

    void load() {
        switch (header_.type) {
        case ChunkType::Metadata:
            store_.metadata() = decodeMetadata(plain_);
            return;
        case ChunkType::Strings:
            return loadStrings();
        case ChunkType::Stacks:
            return loadInto(recording_.stacks);
        case ChunkType::Modules:
            return loadInto(recording_.moduleUpdates);
        case ChunkType::Tracks:
            return loadInto(recording_.tracks);
        case ChunkType::Slices:
            return loadSlices();
        case ChunkType::SliceEnds:
            for (const SliceEnd& row : rows<SliceEnd>()) store_.endSlice(row.slice, row.end);
            return;
        case ChunkType::GpuWork:
            return loadInto(recording_.gpuWork);
        case ChunkType::Memory:
            return loadIntoDevice(&DeviceMemory::events);
        case ChunkType::Usage:
            return loadIntoDevice(&DeviceMemory::usage);
        case ChunkType::Steps:
            return loadInto(recording_.stepCandidates);
        case ChunkType::Phases:
            return loadInto(recording_.phases);
        case ChunkType::Gaps:
            return loadInto(recording_.gaps);
        case ChunkType::Markers:
            return loadInto(recording_.markers);
        case ChunkType::Clock:
            for (const Clock& row : rows<Clock>()) store_.extendTo(row.time);
            return;
        default: // From a later minor version.
            return;
        }
    }

private:
    template <class Row>
    std::vector<Row> rows() const {
        return decodeRows<Row>(plain_, header_.rows);
    }

    void expectAfter(std::size_t rowsSoFar) const {
        if (header_.firstRow != rowsSoFar) throw InvalidRow("a chunk is missing or repeated");
    }

    template <class Row>
    void loadInto(const Column<Row>& table) {
        expectAfter(table.size());
        for (const Row& row : rows<Row>()) store_.add(row);
    }

    template <class Row>
    void loadIntoDevice(Column<Row> DeviceMemory::*table) {
        const auto memory = recording_.memory.find(header_.device);
        expectAfter(memory == recording_.memory.end() ? 0 : (memory->second.*table).size());
        for (const Row& row : rows<Row>()) store_.add(header_.device, row);
    }

    void loadStrings() {
        expectAfter(recording_.strings.size());
        if (plain_.empty()) throw InvalidRow("a chunk of strings is empty");
        for (const std::uint64_t length : takeColumn(plain_, header_.rows)) {
            if (length > plain_.size()) throw InvalidRow("a string is cut short");
            store_.add(std::string(plain_.substr(0, length)));
            plain_.remove_prefix(length);
        }
    }

    void loadSlices() {
        expectAfter(recording_.slices.size());
        for (const StoredSlice& row : rows<StoredSlice>()) {
            const SliceId id = store_.add(row.slice);
            if (row.duration != kUnknown)
                store_.endSlice(id, row.slice.start + std::min(row.duration, Store::kMaxTime));
        }
    }

    Store& store_;
    const Recording& recording_;
    const ChunkHeader& header_;
    std::string_view plain_;
};

void checkSizes(const ChunkHeader& header) {
    if (std::max(header.storedBytes, header.plainBytes) > kMaxChunkBytes || header.rows > kMaxChunkRows)
        throw InvalidRow("a chunk has an impossible size");
}

/// Returns whether it was the last.
bool loadChunk(const ChunkHeader& header, std::string_view stored, Store& store) {
    if (checksumOf(header, stored) != header.checksum) throw InvalidRow("a checksum does not match");
    if (header.type != ChunkType::End) ChunkLoader(store, header, inflate(stored, header.plainBytes)).load();
    return header.type == ChunkType::End;
}

void checkVersion(const FileHeader& header) {
    if (header.major != kMajorVersion || (header.requiredFeatures & ~kRowsOfVersion11) != 0) {
        throw Unreadable(
            "uses version " + std::to_string(header.major) + "." + std::to_string(header.minor) +
            " of the .vrs format or features that this vramscope lacks. Open it with a newer vramscope.");
    }
}

/// Returns what was wrong with the file, or nothing if it was whole.
std::string readChunks(Input& input, Store& store) {
    std::size_t offset = sizeof(FileHeader);
    try {
        ChunkHeader header{};
        std::string stored;
        for (; readExactly(input, &header, sizeof header); offset += sizeof header + stored.size()) {
            checkSizes(header);
            stored.resize(header.storedBytes);
            if (!readExactly(input, stored.data(), stored.size())) break;
            if (loadChunk(header, stored, store)) return {};
        }
    } catch (const InvalidRow& problem) {
        return "is damaged at byte " + std::to_string(offset) + " (" + problem.what() + ")";
    }
    return "is unfinished (it was cut short, its recorder was killed, or it is still being written)";
}

} // namespace

void StreamReader::feed(std::string_view bytes) {
    if (isComplete_ || !problem_.empty()) return;
    std::string_view rest = waiting_.append(bytes);
    try {
        for (std::size_t used = 0; !isComplete_ && (used = take(rest)) > 0;) rest.remove_prefix(used);
    } catch (const InvalidRow& damage) {
        problem_ = std::string("is damaged (") + damage.what() + ")";
    } catch (const Unreadable& refusal) {
        problem_ = refusal.what();
    }
    waiting_.erase(0, waiting_.size() - rest.size());
}

std::size_t StreamReader::take(std::string_view bytes) {
    if (!hasHeader_) {
        FileHeader header;
        if (bytes.size() < sizeof header) return 0;
        std::memcpy(&header, bytes.data(), sizeof header);
        if (header.magic != kMagic) return 1;
        checkVersion(header);
        hasHeader_ = true;
        return sizeof header;
    }
    ChunkHeader header{};
    if (bytes.size() < sizeof header) return 0;
    std::memcpy(&header, bytes.data(), sizeof header);
    checkSizes(header);
    if (bytes.size() < sizeof header + header.storedBytes) return 0;
    isComplete_ = loadChunk(header, bytes.substr(sizeof header, header.storedBytes), store_);
    return sizeof header + header.storedBytes;
}

void read(Input& input, Store& store) {
    FileHeader header;
    if (!readExactly(input, &header, sizeof header) || header.magic != kMagic)
        throw Unreadable("is cut short inside its header. Copy it again, or record it again.");
    checkVersion(header);
    const std::string problem = readChunks(input, store);
    if (problem.empty()) return;
    const Recording& recording = store.current();
    if (recording.eventCount() == 0 && recording.range.end == 0)
        throw Unreadable(problem + ", and holds no events before that. Copy it again, or record it again.");
    store.metadata().notices["file"] = "The file " + problem + ". What could be read reaches " +
                                       formatDuration(recording.range.end) +
                                       " and may be incomplete near its end.";
}

} // namespace vramscope::vrs
