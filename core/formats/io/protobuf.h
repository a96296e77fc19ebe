#pragma once

#include <optional>
#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace vramscope {

// A field's number with its type, as pbf_reader::tag_and_type() gives them. A field of another type than is
// expected then passes for unknown, where reading it would be undefined.
constexpr std::uint32_t numberField(std::uint32_t number) {
    return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}
constexpr std::uint32_t doubleField(std::uint32_t number) {
    return protozero::tag_and_type(number, protozero::pbf_wire_type::fixed64);
}
constexpr std::uint32_t bytesField(std::uint32_t number) {
    return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}

inline std::string_view bytesIn(protozero::pbf_reader& field) {
    const protozero::data_view view = field.get_view();
    return {view.data(), view.size()};
}

/// For a small message whose fields are picked out by number. Throws protozero's exceptions.
class Message {
public:
    explicit Message(std::string_view bytes) : bytes_(bytes) {}

    /// 0 if it is not there.
    std::uint64_t number(std::uint32_t field) const {
        protozero::pbf_reader reader(bytes_.data(), bytes_.size());
        return reader.next(field, protozero::pbf_wire_type::varint) ? reader.get_uint64() : 0;
    }
    /// Empty if it is not there.
    std::string_view bytes(std::uint32_t field) const {
        protozero::pbf_reader reader(bytes_.data(), bytes_.size());
        return reader.next(field, protozero::pbf_wire_type::length_delimited) ? bytesIn(reader) : "";
    }
    Message message(std::uint32_t field) const { return Message(bytes(field)); }
    bool empty() const { return bytes_.empty(); }

    template <class Visit>
    void forEach(std::uint32_t field, const Visit& visit) const {
        protozero::pbf_reader reader(bytes_.data(), bytes_.size());
        while (reader.next(field, protozero::pbf_wire_type::length_delimited)) visit(bytesIn(reader));
    }

private:
    std::string_view bytes_;
};

/// Where a field of a message is that may be too large to hold, or of which only the start is at hand.
struct FieldHeader {
    std::uint64_t number, size;
    std::size_t headerBytes;
};

/// Nothing unless `bytes` start with the tag and the length of a field that has a length.
inline std::optional<FieldHeader> fieldHeaderIn(std::string_view bytes) {
    constexpr std::uint64_t kHasLength = 2;
    try {
        const char* next = bytes.data();
        const std::uint64_t tag = protozero::decode_varint(&next, bytes.data() + bytes.size());
        if ((tag & 7) != kHasLength) return std::nullopt;
        const std::uint64_t size = protozero::decode_varint(&next, bytes.data() + bytes.size());
        return FieldHeader{tag >> 3, size, static_cast<std::size_t>(next - bytes.data())};
    } catch (const protozero::exception&) {
        return std::nullopt;
    }
}

/// As much as there is of the first field, if it has that number and a length.
inline std::optional<std::string_view> firstMessageIn(std::string_view bytes, std::uint64_t number) {
    const auto header = fieldHeaderIn(bytes);
    if (!header || header->number != number) return std::nullopt;
    return bytes.substr(header->headerBytes, header->size);
}

} // namespace vramscope
