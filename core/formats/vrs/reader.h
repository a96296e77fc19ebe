#pragma once

#include "core/formats/io/input.h"
#include "core/formats/vrs/chunk_loader.h"

namespace vramscope::vrs {

/// Fills an empty store with all that is intact. Damage becomes a notice. Throws Unreadable if nothing can be
/// read. With the `path` of the plain file that `input` reads, a long recording is not all held in memory.
void read(Input& input, Store& store, const std::string& path = {});

/// A long recording's preview, which is quick to read. Null if the file has none, or is not a .vrs file.
RecordingPtr readPreview(const std::string& path);

/// Fills an empty store from a file that arrives piece by piece, perhaps after a login shell's greeting.
class StreamReader {
public:
    explicit StreamReader(Store& store) : loader_(store, nullptr) {}

    void feed(std::string_view bytes);
    bool isComplete() const { return isComplete_; }
    /// Why it reads no further, as in "is damaged (...)", or nothing.
    const std::string& problem() const { return problem_; }

private:
    /// Returns how many bytes it has used.
    std::size_t take(std::string_view bytes);

    ChunkLoader loader_;
    std::string waiting_, problem_;
    bool hasHeader_ = false, isComplete_ = false;
};

} // namespace vramscope::vrs
