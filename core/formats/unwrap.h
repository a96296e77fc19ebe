#pragma once

#include <deque>

#include "core/formats/io/unpacking.h"
#include "core/formats/registry/importer.h"

namespace vramscope {

/// A file with its gzip, zstd, UTF-16 or web page taken off.
class Unwrapped {
public:
    /// Both throw Unreadable.
    explicit Unwrapped(std::unique_ptr<ByteSource> source);
    /// For a member of the archive in `outer`.
    Unwrapped(std::unique_ptr<ByteSource> source, const Input& outer);
    Unwrapped(const Unwrapped&) = delete;
    Unwrapped& operator=(const Unwrapped&) = delete;

    bool isPacked() const { return layers_.size() > 1; }
    Input& input() { return layers_.back(); }
    /// The first kSniffedBytes.
    const std::string& start() const { return start_; }
    /// Reads on to the end, where packed data keeps its checksum. Adds what was left to `unread`.
    void finish(Unread& unread);
    const PackingFaults& faults() const { return faults_; }
    /// After finish(): whether a page went on to another snapshot.
    bool holdsMore() const { return holdsMore_; }

private:
    void unwrapAll();
    /// False if the innermost layer is not a wrapping.
    bool unwrap();
    /// Moves to the start of the snapshot in a web page. If there is none, a small page stays as it was.
    static bool findSnapshotIn(Input& page);

    std::deque<Input> layers_; // The file first. Each reads from the one before.
    std::string start_;
    Input* page_ = nullptr;
    PackingFaults faults_;
    bool holdsMore_ = false;
};

} // namespace vramscope
