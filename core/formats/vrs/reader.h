#pragma once

#include "core/formats/bytes/input.h"
#include "core/store/store.h"

namespace vramscope::vrs {

/// Fills an empty store up to the first damage, which becomes a notice. Throws Unreadable if nothing can be
/// read.
void read(Input& input, Store& store);

/// Fills an empty store from a file that arrives piece by piece, perhaps after a login shell's greeting.
class StreamReader {
public:
    explicit StreamReader(Store& store) : store_(store) {}

    void feed(std::string_view bytes);
    bool isComplete() const { return isComplete_; }
    /// Why it reads no further, as in "is damaged (...)", or nothing.
    const std::string& problem() const { return problem_; }

private:
    /// Returns how many bytes it has used.
    std::size_t take(std::string_view bytes);

    Store& store_;
    std::string waiting_, problem_;
    bool hasHeader_ = false, isComplete_ = false;
};

} // namespace vramscope::vrs
