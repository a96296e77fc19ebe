// A recording reduced to what two runs can be compared by.
#pragma once

#include <bitset>
#include "core/store/recording.h"

namespace vramscope {

/// All but `atPeak` are for one step. Any may be kUnknown.
struct Cost {
    std::int64_t atPeak = kUnknown, allocated = kUnknown;
    Duration gpu = kUnknown, cpu = kUnknown;
};

struct ProfileItem {
    std::string name;
    std::string family; // Items of one family are matched by their order. For a site: its file and function.
    int line = 0;
    Cost cost;
    std::int64_t allocations = 0; // For one step.
    std::bitset<256> operators;   // A bit for the name of each that it ran.
};

enum class Subject : std::uint8_t { Sites, Modules, Operators, Kernels, Count };

struct Profile {
    std::optional<int> device; // The main one, whose memory this is.
    std::int64_t peakAllocated = kUnknown, peakReserved = kUnknown;
    Duration stepTime = kUnknown;
    Duration dataWait = kUnknown, outsideOperators = kUnknown; // For one step.
    bool omitsEarlierMemory = false;
    std::int64_t steps = 0; // That the costs are the mean of. With none, they are the recording's totals.
    std::array<std::vector<ProfileItem>, static_cast<std::size_t>(Subject::Count)> items;
};

Profile profileOf(const Recording& recording);

} // namespace vramscope
