// Takes .vrs files apart and puts them together, so that damage can be planted behind good checksums.
#pragma once

#include <cstring>
#include <functional>

#include "core/formats/vrs/codec.h"

namespace vramscope::testing {

inline std::string chunk(vrs::ChunkHeader header, const std::string& plain) {
    const std::string stored = vrs::deflate(plain);
    header.storedBytes = static_cast<std::uint32_t>(stored.size());
    header.plainBytes = static_cast<std::uint32_t>(plain.size());
    header.checksum = vrs::checksumOf(header, stored);
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) + stored;
}

/// A sound file with `change` applied to each chunk's header and unpacked bytes.
inline std::string rewritten(const std::string& file,
                             const std::function<void(vrs::ChunkHeader&, std::string&)>& change) {
    std::string result = file.substr(0, sizeof(vrs::FileHeader));
    for (std::size_t at = result.size(); at + sizeof(vrs::ChunkHeader) <= file.size();) {
        vrs::ChunkHeader header{};
        std::memcpy(&header, file.data() + at, sizeof header);
        std::string plain = vrs::inflate(file.substr(at + sizeof header, header.storedBytes),
                                         std::min<std::size_t>(header.plainBytes, vrs::kMaxChunkBytes));
        at += sizeof header + header.storedBytes;
        change(header, plain);
        result += chunk(header, plain);
    }
    return result;
}

} // namespace vramscope::testing
