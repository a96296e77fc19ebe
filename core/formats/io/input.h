#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace vramscope {

class ByteSource {
public:
    virtual ~ByteSource() = default;
    /// Returns 0 only at the end. Throws Unreadable and Cancelled.
    virtual std::size_t read(char* target, std::size_t size) = 0;
    /// For a source that has its bytes in memory anyway, and can save a copy. Gives `kept` and then the next
    /// of them, valid until the next call of either kind. If it gives nothing, `kept` is untouched.
    virtual std::string_view lendAfter(std::string_view /*kept*/) { return {}; }
    /// All that it will give, where that is known beforehand.
    virtual std::optional<std::uint64_t> size() const { return std::nullopt; }
};

/// A stream of bytes that can be looked at before they are taken.
class Input {
public:
    explicit Input(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}
    /// For a source that reads from `outer`, such as one that unpacks it.
    Input(std::unique_ptr<ByteSource> source, const Input& outer)
        : source_(std::move(source)), file_(outer.file_) {}
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;

    /// All that is buffered, which is less than `atLeast` only at the end. Valid until the next peek or read.
    std::string_view peek(std::size_t atLeast);
    /// Takes bytes without reading them. `size` may be at most what peek() showed.
    void skip(std::size_t size) {
        buffered_.remove_prefix(size);
        position_ += size;
    }
    /// Returns less than `size` only at the end.
    std::size_t readFully(char* target, std::size_t size);
    /// Takes all up to and including `text`. False if it is not among the next `limit` bytes.
    bool skipPast(std::string_view text, std::uint64_t limit);
    /// Takes the rest, and gives its size. That is 0 if it is only padding: zeros and white space.
    std::uint64_t skipRest();
    /// The number of bytes taken.
    std::uint64_t position() const { return position_; }
    /// The number of bytes not yet taken, where that is known.
    std::optional<std::uint64_t> remaining() const;
    /// What has been read of the outermost input, by which the limits go. Any thread may ask.
    std::uint64_t fileBytes() const { return file_->fetched_.load(std::memory_order_relaxed); }

private:
    std::size_t fetch(char* target, std::size_t size);

    std::unique_ptr<ByteSource> source_;
    const Input* file_ = this;
    std::string buffer_;
    std::string_view buffered_; // In `buffer_`, or lent by the source.
    std::uint64_t position_ = 0;
    std::atomic<std::uint64_t> fetched_ = 0;
};

} // namespace vramscope
