// vramscope-inject: loads the agent into a running process. It is a program of its own so that it alone needs
// the right to ptrace, and so that the viewer's death cannot leave the job stopped in the middle of a call.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>

#include "capture/elf/symbol_table.h"
#include "capture/injector/exit_status.h"
#include "capture/injector/gvisor.h"
#include "capture/injector/loader_thread.h"
#include "capture/injector/target_image.h"
#include "capture/protocol/control.h"
#include "core/base/file.h"

namespace vramscope::injector {
namespace {

bool isSameFile(const std::string& first, const std::string& second) {
    struct stat a {};
    struct stat b {};
    return stat(first.c_str(), &a) == 0 && stat(second.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/// For a job that cannot see or read our file: one in a container, or another user's.
void loadFromCopy(const TargetImage& image, const std::string& root, const std::string& agent) {
    const auto bytes = readFile(agent);
    if (!bytes) throw Error("the agent " + agent + " cannot be read");
    std::string copy = root + "/tmp/vramscope-agent-XXXXXX";
    const UniqueFd fd(mkostemp(copy.data(), O_CLOEXEC));
    if (!fd) {
        const std::string cause = describeErrno(errno);
        image.requireUnchanged();
        throw Error("it cannot see " + agent + ", and its /tmp cannot take a copy: " + cause);
    }
    struct Removal {
        ~Removal() { unlink(path.c_str()); }
        const std::string& path;
    } const removal{copy};
    if (write(fd.get(), bytes->data(), bytes->size()) != std::ssize(*bytes) || fchmod(fd.get(), 0555) != 0) {
        throw Error("the agent cannot be copied to its /tmp: " + describeErrno(errno));
    }
    loadInProcess(image, copy.substr(root.size()), protocol::kAgentEntry);
}

void inject(pid_t pid, const std::string& agent) {
    const std::string ours = elf::nameOfMachine(processor::kElfMachine);
    if (const auto machine = elf::SymbolTable(agent).machine(); machine && machine != processor::kElfMachine)
        throw Error("the agent " + agent + " is for " + elf::nameOfMachine(*machine) +
                    ", and this vramscope for " + ours);
    if (!processor::kKnowsGvisor && isUnderGvisor())
        throw Error("stopping a thread under gVisor is untried on " + ours +
                    ". Start it with `vramscope record`");
    const TargetImage image(pid);
    const std::string process = "/proc/" + std::to_string(pid);
    struct stat job {};
    struct stat file {};
    const bool mayRead = stat(process.c_str(), &job) == 0 && stat(agent.c_str(), &file) == 0 &&
                         (job.st_uid == geteuid() || job.st_uid == file.st_uid);
    if (mayRead && isSameFile(agent, process + "/root" + agent)) {
        loadInProcess(image, agent, protocol::kAgentEntry);
    } else {
        loadFromCopy(image, process + "/root", agent);
    }
}

} // namespace
} // namespace vramscope::injector

int main(int argc, char** argv) {
    using namespace vramscope::injector;
    pid_t pid = 0;
    if (argc == 3) std::from_chars(argv[1], argv[1] + std::strlen(argv[1]), pid);
    if (pid <= 0 || argv[2][0] != '/') {
        std::fputs("Usage: vramscope-inject PID /ABSOLUTE/PATH/libvramscope-agent.so\n", stderr);
        return kWrongUsage;
    }
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGPIPE})
        std::signal(signal, SIG_IGN);
    try {
        inject(pid, argv[2]);
        return kLoaded;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return dynamic_cast<const NotPermitted*>(&error) != nullptr ? kNotPermitted : kFailed;
    }
}
