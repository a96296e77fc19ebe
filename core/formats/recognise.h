#pragma once

#include <deque>

#include "core/formats/bytes/sources.h"

namespace vramscope {

enum class FileKind { Native, Pickle, Trace, MemoryTimeline, GraphCsv };

/// A file with its gzip, UTF-16 or web page taken off, and what its first bytes say that it is.
class Unwrapped {
public:
    /// Throws Unreadable, and ForeignFile with what the file seems to be.
    explicit Unwrapped(std::unique_ptr<ByteSource> source);
    Unwrapped(const Unwrapped&) = delete;
    Unwrapped& operator=(const Unwrapped&) = delete;

    FileKind kind() const { return kind_; }
    bool isPacked() const { return layers_.size() > 1; }
    /// Lines of a log came before the JSON, and were skipped.
    bool startsWithText() const { return startsWithText_; }
    /// After any byte-order mark and white space.
    Input& input() { return layers_.back(); }
    /// Reads on to the end, where gzip keeps its checksum.
    void finish();
    /// What was wrong with the gzip data, if anything.
    const std::string& damage() const { return damage_; }
    /// After finish(): whether a page went on to another snapshot.
    bool holdsMore() const { return holdsMore_; }

private:
    /// False if the innermost layer is not a wrapping.
    bool unwrap();
    FileKind recognise();

    std::deque<Input> layers_; // The file first. Each reads from the one before.
    Input* page_ = nullptr;
    std::string damage_;
    FileKind kind_ = FileKind::Native;
    bool holdsMore_ = false;
    bool startsWithText_ = false;
};

} // namespace vramscope
