#include "app/cli/terminal/window_program.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "capture/host/process/child_process.h"
#include "capture/host/process/installation.h"
#include "core/base/error.h"

namespace vramscope::cli {

void runWindowProgram(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), installation::windowProgram());
    execv(arguments[0].c_str(), argumentPointers(arguments).data());
    throw Error("Cannot start " + arguments[0] + ": " + describeErrno(errno) + ".");
}

namespace {

bool hasDisplay() {
    return std::ranges::any_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"},
                               [](const char* name) {
                                   const char* value = std::getenv(name);
                                   return value != nullptr && *value != '\0';
                               });
}

} // namespace

bool canOpenWindow() {
    try {
        return hasDisplay() && !installation::windowProgram().empty();
    } catch (const Error&) {
        return false;
    }
}

void openWindow(std::vector<std::string> arguments) {
    installation::windowProgram(); // If it is missing, a display would not help.
    if (!hasDisplay()) {
        throw Error(
            "There is no display for the window. Watch a job with `vramscope top` in a terminal, record with "
            "`vramscope attach PID -o OUT.vrs`, and read a "
            "recording with `vramscope summary` or `vramscope report`.");
    }
    runWindowProgram(std::move(arguments));
}

} // namespace vramscope::cli
