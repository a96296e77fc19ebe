#include "core/formats/io/unread.h"

#include "core/base/notice_codes.h"
#include "core/base/text.h"

namespace vramscope {

void Unread::add(std::string_view noun, std::string_view name, std::int64_t count) {
    // A file may have a new name for each of its events.
    constexpr std::size_t kMostNames = 256, kLongestName = 60;
    if (count <= 0) return;
    std::pair<std::string, std::string> key(noun, validUtf8(name.substr(0, kLongestName)));
    if (counts_.size() >= kMostNames && !counts_.contains(key)) key.second.clear();
    counts_[key] += count;
}

Unread& Unread::operator+=(const Unread& other) {
    for (const auto& [key, count] : other.counts_) add(key.first, key.second, count);
    return *this;
}

std::vector<Notice::Argument> Unread::arguments() const {
    constexpr std::size_t kMostListed = 12;
    std::vector<const decltype(counts_)::value_type*> entries;
    for (const auto& entry : counts_) entries.push_back(&entry);
    std::ranges::stable_sort(entries, std::greater<>(), [](const auto* entry) { return entry->second; });
    std::vector<Notice::Argument> arguments{0};
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const auto& [key, count] = *entries[i];
        if (i < kMostListed) {
            arguments.insert(arguments.end(), {count, key.first, key.second});
        } else {
            std::get<std::int64_t>(arguments[0]) += count;
        }
    }
    return arguments;
}

std::vector<Notice> Unread::notices() const {
    return empty() ? std::vector<Notice>() : std::vector{Notice("unread", arguments())};
}

} // namespace vramscope
