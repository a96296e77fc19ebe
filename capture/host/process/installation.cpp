#include "capture/host/process/installation.h"

#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "core/base/error.h"

namespace vramscope::installation {
namespace {

namespace fs = std::filesystem;

fs::path prefix() {
    return fs::path(runningProgram()).parent_path().parent_path();
}

bool isThere(const fs::path& path) {
    return access(path.c_str(), F_OK) == 0;
}

std::string required(const fs::path& path) {
    if (isThere(path)) return path;
    throw Error(path.string() +
                " is missing. Install vramscope again, and keep its bin and lib folders together.");
}

} // namespace

std::string agentLibrary() {
    // An installed agent has a folder of its own, since the prefix's lib may be on a job's library path.
    const fs::path inBuild = prefix() / "lib/libvramscope-agent.so";
    const fs::path installed = prefix() / "lib/vramscope/libvramscope-agent.so";
    return required(!isThere(installed) && isThere(inBuild) ? inBuild : installed);
}

std::string injectorProgram() {
    return required(prefix() / "bin/vramscope-inject");
}

std::string windowProgram() {
    if (const fs::path beside = prefix() / "bin/vramscope-gui"; isThere(beside)) return beside;
    // The wheel has no window, and its command may come before the desktop package's on PATH.
    const char* variable = std::getenv("PATH");
    std::istringstream folders(variable != nullptr ? variable : "");
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (folder.starts_with('/') && isThere(folder + "/vramscope-gui")) return folder + "/vramscope-gui";
    }
    throw Error(
        "The window (vramscope-gui), which also draws PNG reports, is not installed here. To get it, "
        "install vramscope's .deb with `sudo apt install ./vramscope_*.deb`, or run packaging/run.sh in "
        "the source. Without it, `vramscope attach PID -o OUT.vrs` records, and `vramscope report FILE "
        "-o OUT.html` writes a page for any browser.");
}

std::string runningProgram() {
    std::error_code ignored;
    return fs::read_symlink("/proc/self/exe", ignored);
}

std::string selftestDriver() {
    return fs::path(required(prefix() / "lib/vramscope/selftest/__main__.py")).parent_path();
}

std::string sampleRecording() {
    return prefix() / "share/vramscope/sample/train.vrs";
}

} // namespace vramscope::installation
