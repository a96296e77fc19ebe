#include "core/formats/pickle/document.h"

#include <bit>

#include "core/formats/io/limits.h"

namespace vramscope::pickle {

Document::Document(std::span<const std::string_view> words) {
    for (const std::string_view word : words) addString(word);
}

Value Document::addString(std::string_view text) {
    if (const auto known = stringValues_.find(text); known != stringValues_.end()) return known->second;
    const Value value(Type::String, std::ssize(strings_));
    stringValues_.emplace(strings_.emplace_back(text), value);
    looseBytes_ += text.size() + 2 * kSlotBytes;
    return value;
}

Value Document::addWideInteger(std::uint64_t bits) {
    wide_.append(bits);
    return {Type::WideInteger, static_cast<std::int64_t>(wide_.size() - 1)};
}

Value Document::addFloat(double number) {
    return {Type::Float, addWideInteger(std::bit_cast<std::uint64_t>(number)).payload()};
}

[[gnu::noinline]] void Document::append(Value container, Items more) {
    std::uint32_t& state = containers_[container.payload()];
    if (state >= kFolded)
        throw Unreadable("changes an event or a stack after it is complete, which no snapshot does.");
    if (state == kEmpty && freeSlots_.empty()) {
        if (slots_.size() == kFolded) limits::refuse("holds more than 2 billion lists and dicts");
        state = static_cast<std::uint32_t>(slots_.size());
        slots_.emplace_back();
    } else if (state == kEmpty) {
        state = freeSlots_.back();
        freeSlots_.pop_back();
    }
    slots_[state].insert(slots_[state].end(), more.begin(), more.end());
    looseBytes_ += more.size_bytes();
}

[[gnu::noinline]] void Document::releaseSlot(std::uint32_t slot) {
    looseBytes_ -= slots_[slot].size() * sizeof(Value);
    slots_[slot].clear();
    freeSlots_.push_back(slot);
}

std::optional<double> Document::number(Value value) const {
    if (value.type() == Type::Float) return std::bit_cast<double>(wide_[value.payload()]);
    const auto whole = integer(value);
    return whole ? std::optional(static_cast<double>(*whole)) : std::nullopt;
}

std::string_view Document::text(Value value) const {
    return value.type() == Type::String ? std::string_view(strings_[value.payload()]) : std::string_view();
}

Value Document::at(Value dictionary, std::string_view key) const {
    const auto wanted = stringValues_.find(key);
    const Items items = dict(dictionary);
    // A dict that is shared a million times must not be searched far each time. Those with fixed keys are
    // short.
    constexpr std::size_t kSearched = 2048;
    for (std::size_t i = 0; i < std::min(items.size(), kSearched) && wanted != stringValues_.end(); i += 2) {
        if (items[i] == wanted->second) return items[i + 1];
    }
    return {};
}

void countOtherKeys(const Document& document, Value dictionary, std::initializer_list<std::string_view> known,
                    std::string_view noun, Unread& unread) {
    const Items items = document.dict(dictionary);
    for (std::size_t i = 0; i < items.size(); i += 2) {
        if (!isOneOf(document.text(items[i]), known)) unread.add(noun, document.text(items[i]));
    }
}

} // namespace vramscope::pickle
