#include "core/formats/io/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <clocale>
#include <filesystem>

#include "core/formats/io/limits.h"

namespace vramscope {
namespace {

/// libarchive converts names to the thread's locale, and drops those that the "C" locale cannot spell.
class Utf8Locale {
public:
    Utf8Locale() {
        static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        earlier_ = uselocale(utf8);
    }
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;
    ~Utf8Locale() { uselocale(earlier_); }

private:
    locale_t earlier_;
};

std::string memberNameOf(const char* stored) {
    std::vector<std::string> parts;
    for (const auto& part : std::filesystem::path(withForwardSlashes(stored != nullptr ? stored : ""))) {
        if (part.has_filename() && part != "." && part != "..") parts.push_back(validUtf8(part.native()));
    }
    return parts.empty() ? "unnamed" : joined(parts, "/");
}

} // namespace

bool startsArchive(std::string_view start) {
    using namespace std::string_view_literals;
    constexpr std::size_t kTarMagicAt = 257, kZipNameAt = 30;
    if (start.size() > kTarMagicAt + 8 &&
        (start.substr(kTarMagicAt, 6) == "ustar\0"sv || start.substr(kTarMagicAt, 8) == "ustar  \0"sv))
        return true;
    if (!start.starts_with("PK\x03\x04") || start.size() < kZipNameAt) return start.starts_with("PK\x05\x06");
    const std::string_view name = start.substr(kZipNameAt, static_cast<unsigned char>(start[26]));
    return !name.ends_with("/data.pkl") && !contains(start, "[Content_Types].xml");
}

class ArchiveReader::Content : public ByteSource {
public:
    explicit Content(ArchiveReader& reader) : reader_(reader) {}
    std::size_t read(char* target, std::size_t size) override { return reader_.read(target, size); }

private:
    ArchiveReader& reader_;
};

ArchiveReader::ArchiveReader(Input& input) : input_(input), archive_(archive_read_new(), archive_read_free) {
    if (!archive_) throw std::bad_alloc();
    archive_read_support_format_tar(archive_.get());
    archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
    archive_read_support_format_zip_streamable(archive_.get());
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
    const auto supply = [](archive*, void* reader, const void** bytes) -> la_ssize_t {
        auto& self = *static_cast<ArchiveReader*>(reader);
        try {
            const std::string_view part = self.input_.peek(1);
            self.input_.skip(part.size());
            *bytes = part.data();
            return std::ssize(part);
        } catch (...) {
            self.failure_ = std::current_exception();
            return ARCHIVE_FATAL;
        }
    };
    const Utf8Locale locale;
    if (!std::exchange(isOpen_, true) &&
        archive_read_open(archive_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK)
        fail(ARCHIVE_FATAL);
    // The library would unpack such a member to find its end, with no limit.
    for (std::array<char, 1 << 16> rest{}; mustDrain_;) read(rest.data(), rest.size());
    for (archive_entry* entry = nullptr;;) {
        const int status = archive_read_next_header(archive_.get(), &entry);
        if (status == ARCHIVE_EOF) {
            // The library takes a tar that stops between two members for whole.
            const bool isTar =
                (archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
            isBroken_ = isTar && archive_filter_bytes(archive_.get(), 0) ==
                                     archive_read_header_position(archive_.get());
            if (isBroken_) throw Unreadable("is cut short: it lacks a tar file's end. Copy it again.");
            return std::nullopt;
        }
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail(ARCHIVE_FATAL);
        if (archive_entry_filetype(entry) == AE_IFDIR) continue;
        const bool isEncrypted = archive_entry_is_encrypted(entry) != 0;
        mustDrain_ = archive_entry_size_is_set(entry) == 0 && !isEncrypted;
        return Member{memberNameOf(archive_entry_pathname(entry)),
                      archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr,
                      isEncrypted};
    }
}

std::unique_ptr<ByteSource> ArchiveReader::content() {
    return std::make_unique<Content>(*this);
}

std::size_t ArchiveReader::read(char* target, std::size_t size) {
    const la_ssize_t count = archive_read_data(archive_.get(), target, size);
    mustDrain_ = mustDrain_ && count > 0;
    if (count < 0) fail(count);
    isBroken_ = true; // It stays so if the limit is passed.
    limits::checkUnpacked(unpacked_ += count, input_);
    isBroken_ = false;
    return count;
}

void ArchiveReader::fail(std::int64_t status) {
    isBroken_ = status == ARCHIVE_FATAL || failure_;
    if (failure_) std::rethrow_exception(failure_);
    const char* cause = archive_error_string(archive_.get());
    throw Unreadable("is cut short or damaged (" +
                     validUtf8(trimmed(cause != nullptr ? cause : "no cause given")) + "). Copy it again.");
}

} // namespace vramscope
