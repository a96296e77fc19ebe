#include "core/formats/vrs/codec.h"

#include <zlib.h>

#include "core/store/store.h"

namespace vramscope::vrs {
namespace {

const Bytef* bytesOf(std::string_view text) {
    return reinterpret_cast<const Bytef*>(text.data());
}

} // namespace

void appendColumn(std::string& bytes, Values values) {
    std::uint64_t previous = 0;
    std::uint64_t usedBits = 0;
    for (std::uint64_t& value : values) {
        const std::uint64_t difference = value - previous;
        previous = value;
        value = difference << 1 ^ (0 - (difference >> 63));
        usedBits |= value;
    }
    const std::size_t planes = (std::bit_width(usedBits) + 7) / 8;
    bytes += static_cast<char>(planes);
    const std::size_t start = bytes.size();
    bytes.resize(start + planes * values.size());
    char* next = bytes.data() + start;
    for (std::size_t plane = 0; plane < planes; ++plane) {
        for (const std::uint64_t value : values) *next++ = static_cast<char>(value >> (8 * plane));
    }
}

Values takeColumn(std::string_view& bytes, std::size_t rows) {
    const std::size_t planes = static_cast<unsigned char>(bytes.front());
    if (planes > 8 || bytes.size() < 1 + planes * rows) throw InvalidRow("a column is cut short");
    Values values(rows);
    const Bytef* next = bytesOf(bytes) + 1;
    std::uint64_t* __restrict target = values.data();
    for (std::size_t plane = 0; plane < planes; ++plane, next += rows) {
        for (std::size_t i = 0; i < rows; ++i) target[i] |= std::uint64_t{next[i]} << (8 * plane);
    }
    bytes.remove_prefix(1 + planes * rows);
    std::uint64_t previous = 0;
    for (std::uint64_t& value : values) value = previous += value >> 1 ^ (0 - (value & 1));
    return values;
}

std::string encodeRows(const std::vector<std::string>& strings) {
    Values lengths;
    for (const std::string& text : strings) lengths.push_back(text.size());
    std::string bytes;
    appendColumn(bytes, std::move(lengths));
    for (const std::string& text : strings) bytes += text;
    return bytes;
}

std::vector<std::string> decodeStrings(std::string_view bytes, std::size_t count) {
    if (bytes.empty()) throw InvalidRow("a chunk of strings is empty");
    std::vector<std::string> strings;
    for (const std::uint64_t length : takeColumn(bytes, count)) {
        if (length > bytes.size()) throw InvalidRow("a string is cut short");
        strings.emplace_back(bytes.substr(0, length));
        bytes.remove_prefix(length);
    }
    return strings;
}

std::string deflate(std::string_view plain) {
    uLongf size = compressBound(plain.size());
    std::string stored(size, '\0');
    if (compress2(reinterpret_cast<Bytef*>(stored.data()), &size, bytesOf(plain), plain.size(),
                  Z_BEST_SPEED) != Z_OK) {
        throw std::bad_alloc();
    }
    stored.resize(size);
    return stored;
}

std::string inflate(std::string_view stored, std::size_t plainBytes) {
    std::string plain(plainBytes, '\0');
    uLongf size = plainBytes;
    if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &size, bytesOf(stored), stored.size()) != Z_OK ||
        size != plainBytes) {
        throw InvalidRow("a chunk does not unpack");
    }
    return plain;
}

std::uint32_t checksumOf(const ChunkHeader& header, std::string_view stored) {
    const uLong start = crc32_z(0, reinterpret_cast<const Bytef*>(&header), offsetof(ChunkHeader, checksum));
    return static_cast<std::uint32_t>(crc32_z(start, bytesOf(stored), stored.size()));
}

} // namespace vramscope::vrs
