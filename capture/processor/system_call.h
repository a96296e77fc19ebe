#pragma once

#include <array>
#include <cstdint>

namespace vramscope::processor {

/// What the kernel keeps as the result while it decides whether to restart an interrupted call. The job never
/// sees these.
enum RestartCode : std::int64_t {
    kRestartUnlessHandlerForbids = -512, // ERESTARTSYS
    kRestartAlways = -513,               // ERESTARTNOINTR
    kRestartUnlessHandlerRuns = -514,    // ERESTARTNOHAND
    kRestartWithTimeLeft = -516,         // ERESTART_RESTARTBLOCK
};

struct SystemCall {
    using Arguments = std::array<std::uint64_t, 6>;

    std::int64_t number = 0;
    Arguments arguments{};
    std::uint64_t returnAddress = 0;

    bool operator==(const SystemCall&) const = default;
};

} // namespace vramscope::processor
