#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace vramscope {

class ByteSource {
public:
    virtual ~ByteSource() = default;
    /// Returns 0 only at the end. Throws Unreadable and Cancelled.
    virtual std::size_t read(char* target, std::size_t size) = 0;
};

/// A stream of bytes that can be looked at before they are taken.
class Input {
public:
    explicit Input(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

    /// All that is buffered, which is less than `atLeast` only at the end. Valid until the next peek or read.
    std::string_view peek(std::size_t atLeast);
    /// Takes bytes without reading them. `size` may be at most what peek() showed.
    void skip(std::size_t size) {
        start_ += size;
        position_ += size;
    }
    /// Returns less than `size` only at the end.
    std::size_t readFully(char* target, std::size_t size);
    /// Refuses more than `limit` bytes.
    std::string readAll(std::size_t limit);
    /// Takes all up to and including `text`. False if it is not among the next `limit` bytes.
    bool skipPast(std::string_view text, std::uint64_t limit);
    /// The number of bytes taken.
    std::uint64_t position() const { return position_; }

private:
    std::unique_ptr<ByteSource> source_;
    std::string buffer_;
    std::size_t start_ = 0, end_ = 0;
    std::uint64_t position_ = 0;
};

} // namespace vramscope
