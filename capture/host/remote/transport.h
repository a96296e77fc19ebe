// How vramscope is started somewhere else: through the user's own ssh, docker or kubectl.
#pragma once

#include "capture/host/process/child_process.h"
#include "core/base/error.h"

namespace vramscope {

struct Remote {
    /// As ssh takes it; or docker://CONTAINER; or pod://POD, pod://NAMESPACE/POD or
    /// pod://NAMESPACE/POD/CONTAINER.
    std::string host;
    bool mayAsk = false; // ssh may ask for a password on the terminal.
};

/// Runs `vramscope` there with those arguments. Throws Error for a name that cannot be one.
Command commandOn(const Remote& remote, const std::vector<std::string>& arguments);
/// For such a command that has failed.
Error failureOn(const Remote& remote, int status, std::string errors);

} // namespace vramscope
