#include "core/formats/vrs/reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "core/base/budget.h"
#include "core/base/notice_codes.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/vrs/codec.h"

namespace vramscope::vrs {
namespace {

constexpr const char* kBadChecksum = "a checksum does not match";
constexpr const char* kBadSize = "a chunk has an impossible size";

template <class Header>
Header headerAt(std::string_view bytes) {
    Header header{};
    std::memcpy(&header, bytes.data(), sizeof header);
    return header;
}

bool hasPossibleSize(const ChunkHeader& header) {
    return std::max(header.storedBytes, header.plainBytes) <= kMaxChunkBytes && header.rows <= kMaxChunkRows;
}

void checkVersion(const FileHeader& header) {
    if (header.major != kMajorVersion || (header.requiredFeatures & ~kKnownFeatures) != 0) {
        throw Unreadable(
            "uses version " + std::to_string(header.major) + "." + std::to_string(header.minor) +
            " of the .vrs format or features that this vramscope lacks. Open it with a newer vramscope.");
    }
}

/// Opens a regular file, and gives its size too. Gives nothing for a pipe, which opening would wait for and
/// reading would empty.
std::pair<UniqueFd, std::uint64_t> openPlainFile(const std::string& path) {
    struct stat facts {};
    if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return {};
    return {UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC)), facts.st_size};
}

class FileReader {
public:
    FileReader(Input& input, Store& store, FileArchive* archive) : input_(input), loader_(store, archive) {}

    void run() {
        while (!isComplete_ && input_.peek(sizeof(ChunkHeader)).size() >= sizeof(ChunkHeader)) {
            const auto header = headerAt<ChunkHeader>(input_.peek(0));
            const std::uint64_t offset = input_.position();
            if (const auto stored = soundContent(header)) {
                load(header, *stored, offset);
                input_.skip(sizeof header + stored->size());
                isComplete_ = header.type == ChunkType::End;
                continue;
            }
            const bool isCut =
                hasPossibleSize(header) && input_.peek(0).size() < sizeof header + header.storedBytes;
            if (findNextChunk() || !isCut)
                markDamage(header, offset, hasPossibleSize(header) ? kBadChecksum : kBadSize);
        }
    }

    bool isWhole() const { return isComplete_ && damagedPlaces_ == 0; }

    /// Completes a file that is not whole, and returns the notices that say what it lacks.
    std::vector<Notice> finish(const Recording& recording) {
        if (damagedPlaces_ == 0) return {{"vrs_unfinished", {recording.range.end}}};
        std::vector<Notice> notices = loader_.salvage().finish();
        const NoticeCode code =
            isComplete_ ? NoticeCode("vrs_damaged") : NoticeCode("vrs_damaged_without_end");
        notices.insert(notices.begin(), Notice(code, {firstDamage_, firstCause_, damagedPlaces_ - 1}));
        return notices;
    }

    [[noreturn]] void refuse() const {
        throw Unreadable(fmt::format(
            "{}, and holds no events that can be read. Copy it again, or record it again.",
            damagedPlaces_ == 0
                ? "is unfinished (it was cut short, its recorder was killed, or it is still being written)"
                : fmt::format("is damaged at byte {} ({})", firstDamage_, firstCause_)));
    }

    bool isCutShort() const { return !isComplete_ && damagedPlaces_ == 0; }

private:
    std::optional<std::string_view> soundContent(const ChunkHeader& header) {
        if (!hasPossibleSize(header)) return std::nullopt;
        const std::string_view stored =
            input_.peek(sizeof header + header.storedBytes).substr(sizeof header, header.storedBytes);
        return stored.size() == header.storedBytes && checksumOf(header, stored) == header.checksum
                   ? std::optional(stored)
                   : std::nullopt;
    }

    void load(const ChunkHeader& header, std::string_view stored, std::uint64_t offset) {
        const bool wasSalvaging = damagedPlaces_ > 0;
        try {
            loader_.load(header, stored, offset + sizeof header);
        } catch (const InvalidRow& problem) {
            markDamage(header, offset, problem.what());
            // A second pass salvages the rows after the one at fault.
            if (!wasSalvaging) load(header, stored, offset);
        }
    }

    void markDamage(const ChunkHeader& claim, std::uint64_t offset, const std::string& cause) {
        if (offset == lastDamage_) return;
        lastDamage_ = offset;
        if (damagedPlaces_++ == 0)
            std::tie(firstDamage_, firstCause_) = std::pair(static_cast<std::int64_t>(offset), cause);
        loader_.salvage().markDamage(claim);
    }

    /// Skips to the next sound chunk, or else to the end.
    bool findNextChunk() {
        const auto isLetter = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
        for (input_.skip(1); input_.peek(sizeof(ChunkHeader)).size() >= sizeof(ChunkHeader); input_.skip(1)) {
            const std::string_view rest = input_.peek(0);
            if (!std::all_of(rest.begin(), rest.begin() + 4, isLetter)) continue;
            const auto header = headerAt<ChunkHeader>(rest);
            // A file could be full of headers that each cost a long checksum.
            if (!hasPossibleSize(header) || bytesTried_ > 4 * (kMaxChunkBytes + input_.position())) continue;
            if (soundContent(header)) return true;
            bytesTried_ += header.storedBytes;
        }
        return false;
    }

    Input& input_;
    ChunkLoader loader_;
    bool isComplete_ = false;
    std::int64_t damagedPlaces_ = 0, firstDamage_ = 0;
    std::uint64_t lastDamage_ = 0, bytesTried_ = 0;
    std::string firstCause_;
};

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
        if (bytes.size() < sizeof(FileHeader)) return 0;
        const auto header = headerAt<FileHeader>(bytes);
        if (header.magic != kMagic) return 1;
        checkVersion(header);
        hasHeader_ = true;
        return sizeof header;
    }
    if (bytes.size() < sizeof(ChunkHeader)) return 0;
    const auto header = headerAt<ChunkHeader>(bytes);
    if (!hasPossibleSize(header)) throw InvalidRow(kBadSize);
    const std::string_view stored = bytes.substr(sizeof header, header.storedBytes);
    if (stored.size() < header.storedBytes) return 0;
    if (checksumOf(header, stored) != header.checksum) throw InvalidRow(kBadChecksum);
    loader_.load(header, stored);
    isComplete_ = header.type == ChunkType::End;
    return sizeof header + stored.size();
}

void read(Input& input, Store& store, const std::string& path) {
    const std::string_view start = input.peek(sizeof(FileHeader));
    if (start.size() < sizeof(FileHeader) || headerAt<FileHeader>(start).magic != kMagic)
        throw Unreadable("is cut short inside its header. Copy it again, or record it again.");
    const auto header = headerAt<FileHeader>(start);
    checkVersion(header);
    input.skip(sizeof(FileHeader));

    std::shared_ptr<FileArchive> archive;
    if (UniqueFd file = openPlainFile(path).first) {
        archive = std::make_shared<FileArchive>(std::move(file), path);
        store.pageFrom(archive, budget::keptOfFile());
    }
    FileReader reader(input, store, archive.get());
    reader.run();
    if (header.minor > kMinorVersion) store.metadata().setNotice("version", {Notice("vrs_newer")});
    if (reader.isWhole()) return;
    const Recording& recording = store.current();
    std::vector<Notice> notices = reader.finish(recording);
    if (recording.eventCount() == 0 && recording.range.end == 0) reader.refuse();
    store.metadata().setNotice("file", std::move(notices));
    store.metadata().isCutShort = reader.isCutShort();
}

RecordingPtr readPreview(const std::string& path) {
    const auto [file, size] = openPlainFile(path);
    const auto bytesAt = [&file = file](std::uint64_t offset, std::size_t count) {
        std::string bytes(count, '\0');
        if (pread(file.get(), bytes.data(), count, static_cast<off_t>(offset)) != std::ssize(bytes))
            throw InvalidRow("cut short");
        return bytes;
    };
    try {
        const auto last = headerAt<ChunkHeader>(
            bytesAt(size - sizeof(ChunkHeader) - deflate({}).size(), sizeof(ChunkHeader)));
        if (last.type != ChunkType::End || last.firstRow == 0) return nullptr;
        const auto header = headerAt<ChunkHeader>(bytesAt(last.firstRow, sizeof(ChunkHeader)));
        if (header.type != ChunkType::Preview || !hasPossibleSize(header)) return nullptr;
        Store store;
        StreamReader reader(store);
        reader.feed(inflate(bytesAt(last.firstRow + sizeof header, header.storedBytes), header.plainBytes));
        return reader.isComplete() ? store.snapshot() : nullptr;
    } catch (const InvalidRow&) {
        return nullptr;
    }
}

} // namespace vramscope::vrs
