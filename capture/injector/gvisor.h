#pragma once

#include <sys/utsname.h>

#include <string_view>

namespace vramscope::injector {

/// Whether gVisor stands in for the kernel. Its older versions only give themselves away by a fixed date.
inline bool isUnderGvisor() {
    utsname system{};
    return uname(&system) == 0 &&
           (std::string_view(system.version).ends_with("Sun Jan 10 15:06:54 PST 2016") ||
            std::string_view(system.release).find("gvisor") != std::string_view::npos);
}

} // namespace vramscope::injector
