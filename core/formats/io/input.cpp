#include "core/formats/io/input.h"

#include <utility>

namespace vramscope {
namespace {

constexpr std::size_t kReadBytes = 128 << 10;

} // namespace

std::size_t Input::fetch(char* target, std::size_t size) {
    const std::size_t count = source_->read(target, size);
    fetched_.fetch_add(count, std::memory_order_relaxed);
    return count;
}

std::string_view Input::peek(std::size_t atLeast) {
    if (buffered_.size() >= atLeast) return buffered_;
    if (const std::string_view lent = source_->lendAfter(buffered_); !lent.empty()) {
        fetched_.fetch_add(lent.size() - buffered_.size(), std::memory_order_relaxed);
        buffered_ = lent;
        if (buffered_.size() >= atLeast) return buffered_;
    }
    std::string outgrown;
    if (const std::size_t room = std::max(atLeast, kReadBytes); buffer_.size() < room)
        outgrown = std::exchange(buffer_, std::string(room, '\0'));
    std::string::traits_type::move(buffer_.data(), buffered_.data(), buffered_.size());
    buffered_ = {buffer_.data(), buffered_.size()};
    for (std::size_t count = 1; buffered_.size() < atLeast && count > 0;) {
        count = fetch(buffer_.data() + buffered_.size(), buffer_.size() - buffered_.size());
        buffered_ = {buffer_.data(), buffered_.size() + count};
    }
    return buffered_;
}

std::size_t Input::readFully(char* target, std::size_t size) {
    std::size_t done = buffered_.copy(target, size);
    buffered_.remove_prefix(done);
    for (std::size_t count = 1; done < size && count > 0; done += count)
        count = fetch(target + done, size - done);
    position_ += done;
    return done;
}

std::uint64_t Input::skipRest() {
    constexpr std::string_view kPadding(" \t\r\n\0", 5);
    const std::uint64_t first = position_;
    bool isPadding = true;
    for (std::string_view part = peek(1); !part.empty(); part = peek(1)) {
        isPadding = isPadding && part.find_first_not_of(kPadding) == std::string_view::npos;
        skip(part.size());
    }
    return isPadding ? 0 : position_ - first;
}

std::optional<std::uint64_t> Input::remaining() const {
    const auto size = source_->size();
    return size && *size >= position_ ? std::optional(*size - position_) : std::nullopt;
}

bool Input::skipPast(std::string_view text, std::uint64_t limit) {
    for (const std::uint64_t first = position_; position_ - first <= limit;) {
        const std::string_view part = peek(text.size());
        if (part.size() < text.size()) break;
        const std::size_t at = part.find(text);
        if (at != std::string_view::npos) {
            skip(at + text.size());
            return true;
        }
        skip(part.size() - text.size() + 1);
    }
    return false;
}

} // namespace vramscope
