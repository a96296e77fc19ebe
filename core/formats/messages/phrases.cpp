#include "core/formats/messages/phrases.h"

#include <charconv>
#include <cmath>

#include "core/base/text.h"
#include "core/store/store.h"

namespace vramscope::messages {
namespace {

constexpr const char* kDecimalDigits = "0123456789";
constexpr std::size_t kNowhere = std::string::npos;
constexpr std::array<std::pair<std::string_view, int>, 12> kUnitShifts{{{"bytes", 0},
                                                                        {"KiB", 10},
                                                                        {"MiB", 20},
                                                                        {"GiB", 30},
                                                                        {"TiB", 40},
                                                                        {"PiB", 50},
                                                                        {"KB", 10},
                                                                        {"MB", 20},
                                                                        {"GB", 30},
                                                                        {"TB", 40},
                                                                        {"PB", 50},
                                                                        {"B", 0}}};

/// The length of what a terminal, a launcher or a repr() has put into the message at the start of `text`.
std::size_t insertionAt(std::string_view text) {
    constexpr std::size_t kLongest = 24;
    const auto through = [text](const char* ends, std::size_t from) {
        const std::size_t end = text.substr(0, kLongest).find_first_of(ends, from);
        return end == kNowhere ? 0 : end + 1;
    };
    if (text.starts_with("\x1B[") || text.starts_with("\\u001b[")) return through("mK", 2);
    if (text.starts_with("[rank") || text.starts_with("[default")) return through(":", 0);
    if (text.starts_with("\\n") || text.starts_with("\\r") || text.starts_with("\xC2\xA0")) return 2;
    if (text.starts_with("│")) return 3;
    return static_cast<unsigned char>(text[0]) <= ' ' ? 1 : 0;
}

std::string withoutSpaces(std::string_view phrase) {
    std::string text(phrase);
    std::erase(text, ' ');
    return text;
}

} // namespace

Phrases::Phrases(std::string_view text) {
    while (!text.empty()) {
        const std::size_t insertion = insertionAt(text);
        if (insertion == 0) text_ += text[0];
        text.remove_prefix(std::max<std::size_t>(1, insertion));
    }
}

std::size_t Phrases::find(std::string_view phrase) const {
    return text_.find(withoutSpaces(phrase), first_);
}

std::size_t Phrases::endOf(std::string_view phrase) const {
    const std::size_t start = find(phrase);
    return start == kNowhere ? start : start + withoutSpaces(phrase).size();
}

bool Phrases::cutAfter(std::string_view phrase) {
    const std::size_t end = endOf(phrase);
    if (end != kNowhere) text_.resize(end);
    return end != kNowhere;
}

bool Phrases::advancePast(std::string_view phrase) {
    const std::size_t end = endOf(phrase);
    if (end != kNowhere) first_ = end;
    return end != kNowhere;
}

std::int64_t Phrases::sizeAt(std::size_t place) const {
    if (place >= text_.size()) return kUnknown;
    double number = -1;
    const char* last = text_.data() + text_.size();
    const char* end = std::from_chars(text_.data() + place, last, number, std::chars_format::fixed).ptr;
    for (const auto& [unit, shift] : kUnitShifts) {
        if (number >= 0 && std::string_view(end, last).starts_with(unit))
            return std::llround(std::min(std::ldexp(number, shift), static_cast<double>(Store::kMaxBytes)));
    }
    return kUnknown;
}

std::int64_t Phrases::sizeAfter(std::string_view phrase) const {
    return sizeAt(endOf(phrase));
}

std::int64_t Phrases::sizeBefore(std::string_view phrase) const {
    const std::size_t end = find(phrase);
    if (end == kNowhere) return kUnknown;
    std::string_view before = std::string_view(text_).substr(0, end);
    const auto* unit =
        std::ranges::find_if(kUnitShifts, [&](const auto& each) { return before.ends_with(each.first); });
    if (unit == kUnitShifts.end()) return kUnknown;
    before = withoutNumber(before.substr(0, before.size() - unit->first.size()));
    // A point with no digit before it ends the sentence before.
    const bool hasMark = before.size() > 1 && (before.ends_with('.') || before.ends_with(','));
    if (hasMark && contains(kDecimalDigits, before.substr(before.size() - 2, 1)))
        before = withoutNumber(before.substr(0, before.size() - 1));
    return sizeAt(before.size());
}

std::int64_t Phrases::numberAfter(std::string_view phrase) const {
    const std::size_t place = endOf(phrase);
    std::uint32_t number = 0;
    return place != kNowhere &&
                   std::from_chars(text_.data() + place, text_.data() + text_.size(), number).ec ==
                       std::errc()
               ? number
               : kUnknown;
}

} // namespace vramscope::messages
