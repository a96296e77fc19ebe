#pragma once

#include <deque>

#include "core/formats/io/sources.h"
#include "core/formats/registry/importer.h"

namespace vramscope {

/// A file with its gzip, UTF-16 or web page taken off, and the importer that takes what is inside.
class Unwrapped {
public:
    /// Throws Unreadable, and ForeignFile with what the file seems to be.
    explicit Unwrapped(std::unique_ptr<ByteSource> source);
    Unwrapped(const Unwrapped&) = delete;
    Unwrapped& operator=(const Unwrapped&) = delete;

    const Importer& importer() const { return *importer_; }
    bool isPacked() const { return layers_.size() > 1; }
    Input& input() { return layers_.back(); }
    /// Reads on to the end, where gzip keeps its checksum.
    void finish();
    /// What was wrong with the gzip data, if anything.
    const GzipDamage& damage() const { return damage_; }
    /// After finish(): whether a page went on to another snapshot.
    bool holdsMore() const { return holdsMore_; }

private:
    /// False if the innermost layer is not a wrapping.
    bool unwrap();
    std::string_view start() { return input().peek(kSniffedBytes).substr(0, kSniffedBytes); }

    std::deque<Input> layers_; // The file first. Each reads from the one before.
    Input* page_ = nullptr;
    GzipDamage damage_;
    const Importer* importer_ = nullptr;
    bool holdsMore_ = false;
};

} // namespace vramscope
