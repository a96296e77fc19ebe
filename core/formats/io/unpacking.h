// Sources that take gzip and zstd off.
#pragma once

#include "core/formats/io/input.h"
#include "core/store/notice.h"

namespace vramscope {

enum class Packing { Gzip, Zstd };

/// What was wrong with packed data.
struct PackingFaults {
    enum Damage { None, CutShort, Corrupt } damage = None; // It stopped the unpacking.
    Packing packing = Packing::Gzip;
    std::string cause;            // The library's own words for corrupt data, if it has any.
    std::uint64_t strayBytes = 0; // After the last of the packed data.

    /// The damage, for a file that could be read all the same.
    std::optional<Notice> notice() const;
    /// For a file that could not be read. Throws Unreadable if there is damage, because that is a likelier
    /// cause than whatever fault the importer saw.
    void refuseIfDamaged() const;
};

std::optional<Packing> packingOf(std::string_view start);
/// Unpacks every member or frame. It ends early at damage, and says in `faults` what that was.
std::unique_ptr<ByteSource> unpackingSource(Packing packing, Input& packed, PackingFaults& faults);

} // namespace vramscope
