#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace vramscope::messages {

/// A message with its white space, colour codes and rank prefixes taken out, so that it reads the same
/// however a terminal or a logger has wrapped it. Phrases are given with their spaces, which count for
/// nothing. Each function gives kUnknown if the phrase or the number is not there.
class Phrases {
public:
    explicit Phrases(std::string_view text);

    bool has(std::string_view phrase) const { return find(phrase) != std::string::npos; }
    /// Forgets all after the phrase. False if it is not there.
    bool cutAfter(std::string_view phrase);
    /// Forgets all up to the end of the phrase. False if it is not there.
    bool advancePast(std::string_view phrase);

    /// A size such as "2.00 GiB" or "0 bytes". Every unit is a power of 1024, as PyTorch means it.
    std::int64_t sizeAfter(std::string_view phrase) const;
    std::int64_t sizeBefore(std::string_view phrase) const;
    std::int64_t numberAfter(std::string_view phrase) const;

private:
    std::size_t find(std::string_view phrase) const;
    std::size_t endOf(std::string_view phrase) const;
    std::int64_t sizeAt(std::size_t place) const;

    std::string text_;
    std::size_t first_ = 0;
};

} // namespace vramscope::messages
