// A recording reduced to what two runs can be compared by.
#pragma once

#include <bitset>
#include <variant>

#include "core/analysis/memory/site.h"
#include "core/analysis/owners/changes.h"
#include "core/store/recording.h"

namespace vramscope {

/// All but `atPeak` are for one step. Any may be kUnknown.
struct Cost {
    std::int64_t atPeak = kUnknown, allocated = kUnknown;
    Duration gpu = kUnknown, cpu = kUnknown;
};

inline constexpr std::array kCostFigures{&Cost::atPeak, &Cost::allocated, &Cost::gpu, &Cost::cpu};

/// A site, or the name of a module, an operator or a kernel.
using Item = std::variant<std::string, Site>;

/// The items of one family are matched by their order. A Python site's family is its function, in the file
/// of that name at `path`.
struct Family {
    std::string name, function;
    Site::Kind kind = Site::Kind::Unknown;
    bool isBackward = false;
    std::string path;

    auto operator<=>(const Family&) const = default;
};

struct ProfileItem {
    Item item;
    Family family;
    int line = 0;
    Cost cost;
    std::int64_t allocations = 0; // For one step.
    std::bitset<256> operators;   // A bit for the name of each that it ran.
};

enum class Subject : std::uint8_t { Sites, Modules, Operators, Kernels, Count };

struct Profile {
    std::optional<MemorySpace> space; // The main one, whose memory this is.
    std::int64_t peakAllocated = kUnknown, peakReserved = kUnknown;
    Duration stepTime = kUnknown;
    Duration dataWait = kUnknown, outsideOperators = kUnknown; // For one step.
    bool omitsEarlierMemory = false;
    /// How many steps the costs are the mean of. With 0, they are the recording's totals.
    std::int64_t steps = 0;
    std::array<std::vector<ProfileItem>, static_cast<std::size_t>(Subject::Count)> items;
    std::optional<OwnerTotals> owners; // At its leading census.
};

Profile profileOf(const Recording& recording);

} // namespace vramscope
