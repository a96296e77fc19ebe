#include "capture/host/installation.h"

#include <filesystem>

#include "core/base/error.h"

namespace vramscope::installation {
namespace {

std::string find(const char* relativePath, const char* remedy) {
    std::error_code ignored;
    const auto path =
        std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / relativePath;
    if (!std::filesystem::exists(path, ignored)) throw Error(path.string() + " is missing. " + remedy);
    return path;
}

constexpr const char* kRebuild = "Build vramscope again, and keep its bin and lib folders together.";

} // namespace

std::string agentLibrary() {
    return find("lib/libvramscope-agent.so", kRebuild);
}

std::string injectorProgram() {
    return find("bin/vramscope-inject", kRebuild);
}

std::string windowProgram() {
    return find("bin/vramscope-gui",
                "The window and PNG reports need a build with Qt 6; packaging/run.sh makes one.");
}

} // namespace vramscope::installation
