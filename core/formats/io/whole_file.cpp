#include "core/formats/io/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "core/formats/io/limits.h"
#include "core/formats/io/sources.h"

namespace vramscope {
namespace {

[[noreturn]] void refuseForLackOfRoom(int errorNumber) {
    throw Unreadable("must be unpacked to a temporary file, which failed: " + describeErrno(errorNumber) +
                     ". Set TMPDIR, or unpack it first.");
}

} // namespace

TemporaryCopy::TemporaryCopy(Input& input, std::uint64_t limit) {
    std::error_code ignored;
    std::string pattern = std::filesystem::temp_directory_path(ignored) / "vramscope-XXXXXX";
    file_ = UniqueFd(mkostemp(pattern.data(), O_CLOEXEC));
    if (!file_) refuseForLackOfRoom(errno);
    name_.path = pattern;
    const std::uint64_t first = input.position();
    for (std::string_view part = input.peek(1); !part.empty(); part = input.peek(1)) {
        input.skip(part.size());
        limits::checkSize(input.position() - first, limit, "a table");
        write(part);
    }
}

TemporaryCopy::Name::~Name() {
    if (!path.empty()) unlink(path.c_str());
}

void TemporaryCopy::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) refuseForLackOfRoom(errno);
        bytes.remove_prefix(std::max<ssize_t>(0, count));
    }
}

std::string readWhole(Input& input) {
    constexpr std::size_t kSmall = 4 << 20;
    if (!input.remaining() && input.peek(kSmall).size() >= kSmall) {
        // Only the end tells how large it is.
        const TemporaryCopy copy(input, limits::kWholeFileBytes);
        Progress unwatched;
        Input again(fileSource(copy.path(), unwatched));
        limits::checkHeld(again.remaining().value_or(0), input);
        return readWhole(again);
    }
    const std::uint64_t size = input.remaining().value_or(input.peek(0).size());
    limits::checkSize(size, limits::kWholeFileBytes, "a table");
    std::string all(size, '\0');
    all.resize(input.readFully(all.data(), all.size()));
    return all;
}

} // namespace vramscope
