#include "core/formats/pickle/writer.h"

#include <bit>

#include "core/base/text.h"

namespace vramscope::pickle {
namespace {

/// As in CPython. PyTorch's memory_viz page passes a batch as the arguments of one call, and a browser allows
/// only about 125,000.
constexpr std::size_t kItemsInBatch = 1000;

template <class T>
std::string_view bytesOf(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

} // namespace

Writer::Writer(Output& output) : output_(output) {
    put(Opcode::Proto, std::uint8_t{2});
}

void Writer::put(Opcode opcode) {
    output_ << bytesOf(opcode);
}

template <class T>
void Writer::put(Opcode opcode, T argument) {
    output_ << bytesOf(opcode) << bytesOf(argument);
}

void Writer::begin(Opcode container, Opcode ending) {
    beginValue();
    put(container);
    put(Opcode::Mark);
    batches_.push_back({ending});
}

void Writer::end() {
    put(batches_.back().ending);
    batches_.pop_back();
}

// A full batch ends only when another value comes, so that remember() still finds the last one.
void Writer::beginValue() {
    if (batches_.empty()) return;
    Batch& batch = batches_.back();
    if (batch.values == (batch.ending == Opcode::SetItems ? 2 : 1) * kItemsInBatch) {
        put(batch.ending);
        put(Opcode::Mark);
        batch.values = 0;
    }
    ++batch.values;
}

void Writer::write(std::string_view text) {
    if (const auto known = strings_.find(text); known != strings_.end()) return repeat(known->second);
    beginValue();
    const std::string valid = validUtf8(text);
    put(Opcode::BinUnicode, static_cast<std::uint32_t>(valid.size()));
    output_ << valid;
    strings_.emplace(text, remember());
}

void Writer::write(std::int64_t number) {
    beginValue();
    putInteger(number);
}

void Writer::putInteger(std::int64_t number) {
    if (number == static_cast<std::uint8_t>(number))
        return put(Opcode::BinInt1, static_cast<std::uint8_t>(number));
    if (number == static_cast<std::int32_t>(number))
        return put(Opcode::BinInt, static_cast<std::int32_t>(number));
    const auto size = static_cast<std::uint8_t>(
        std::bit_width(static_cast<std::uint64_t>(number < 0 ? ~number : number)) / 8 + 1);
    put(Opcode::Long1, size);
    output_ << bytesOf(number).substr(0, size);
}

void Writer::writeUnsigned(std::uint64_t number) {
    if (number >> 63 == 0) return write(static_cast<std::int64_t>(number));
    beginValue();
    put(Opcode::Long1, std::uint8_t{9});
    output_ << bytesOf(number) << bytesOf('\0');
}

void Writer::writeBool(bool value) {
    beginValue();
    put(value ? Opcode::True : Opcode::False);
}

void Writer::writeFloat(double number) {
    beginValue();
    put(Opcode::BinFloat, __builtin_bswap64(std::bit_cast<std::uint64_t>(number)));
}

void Writer::writePair(std::int64_t first, std::int64_t second) {
    beginValue();
    putInteger(first);
    putInteger(second);
    put(Opcode::Tuple2);
}

std::uint32_t Writer::remember() {
    put(Opcode::LongBinPut, remembered_);
    return remembered_++;
}

void Writer::repeat(std::uint32_t name) {
    beginValue();
    if (name < 256) return put(Opcode::BinGet, static_cast<std::uint8_t>(name));
    put(Opcode::LongBinGet, name);
}

} // namespace vramscope::pickle
