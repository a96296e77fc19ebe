#include "capture/host/process/processes.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <sstream>

#include "capture/host/process/nvml.h"
#include "capture/protocol/control.h"
#include "capture/protocol/support.h"
#include "core/base/file.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

std::optional<std::int64_t> leadingNumber(std::string_view text) {
    std::int64_t number = 0;
    return std::from_chars(text.begin(), text.end(), number).ec == std::errc() ? std::optional(number)
                                                                               : std::nullopt;
}

/// The rest of the line of /proc/PID/status that starts with `key`.
std::string_view statusField(std::string_view status, const std::string& key) {
    const std::size_t at = status.find("\n" + key + ":");
    if (at == std::string_view::npos) return {};
    status.remove_prefix(std::min(status.size(), status.find_first_not_of(" \t", at + key.size() + 2)));
    return status.substr(0, status.find('\n'));
}

std::vector<std::string> splitAtNul(const std::string& text) {
    std::vector<std::string> parts;
    for (std::size_t at = 0; at < text.size(); at += parts.back().size() + 1)
        parts.emplace_back(text.c_str() + at);
    while (!parts.empty() && parts.back().empty()) parts.pop_back(); // setproctitle pads with NULs.
    return parts;
}

std::string userName(uid_t uid) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> buffer{};
    getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? found->pw_name : std::to_string(uid);
}

/// The environment may hold secrets, so this is all that we take from it.
void readEnvironment(ProcessInfo& process, const std::string& folder) {
    const std::string bytes = readFile(folder + "/environ").value_or("");
    const std::vector<std::string> environment = splitAtNul(bytes);
    const auto valueOf = [&environment](const std::string& name) -> std::string_view {
        for (const std::string_view entry : environment) {
            if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
        }
        return {};
    };
    process.hidesEnvironment = !bytes.empty() && bytes.find('=') == std::string::npos;
    process.setRank(protocol::readRankVariables(valueOf));
    process.cacheBypass = support::cacheBypassIn(valueOf);
}

/// Older drivers give the host's ids even in a container, where they may name unrelated processes.
bool areOurPids(const std::map<pid_t, std::int64_t>& gpuBytes) {
    constexpr const char* kInitialNamespace = "4026531836";
    if (protocol::pidNamespaceOf("self") == kInitialNamespace) return true;
    return std::ranges::all_of(gpuBytes, [](const auto& entry) {
        const auto process = inspectProcess(entry.first);
        return process && process->usesCuda;
    });
}

std::string mappedPath(std::string_view maps, std::string_view fileName) {
    const std::size_t at = maps.find(fileName);
    if (at == std::string_view::npos) return {};
    const std::size_t start = maps.find('/', maps.rfind('\n', at) + 1);
    return std::string(maps.substr(start, maps.find('\n', at) - start));
}

void readLibraries(ProcessInfo& process, const std::string& folder) {
    const std::string maps = readFile(folder + "/maps").value_or("");
    std::error_code ignored;
    const std::string program = std::filesystem::read_symlink(folder + "/exe", ignored).filename();
    const auto has = [&maps](const char* name) { return maps.find(name) != std::string::npos; };
    // A process that is ending loses its memory map and its program one after the other.
    process.isReadable = !maps.empty() && !program.empty();
    process.isPython = program.starts_with("python") || has("/libpython3");
    process.torchLibrary = mappedPath(maps, "/libtorch_cpu.so");
    process.cuptiLibrary = mappedPath(maps, "/libcupti");
    // PyTorch's wheels load the runtime even on a machine with no GPU.
    process.usesCuda = has("/libcuda.so") || (process.torchLibrary.empty() && has("/libcudart"));
}

} // namespace

void ProcessInfo::setRank(const protocol::RankVariables& variables) {
    const auto ifKnown = [](std::int64_t number) {
        return number >= 0 ? std::optional(number) : std::nullopt;
    };
    rank = ifKnown(variables.rank);
    worldSize = rank ? ifKnown(variables.worldSize) : std::nullopt;
    localRank = ifKnown(variables.localRank);
}

std::optional<ProcessInfo> inspectProcess(pid_t pid) {
    const std::string status = readFile("/proc/" + std::to_string(pid) + "/status").value_or("");
    const auto number = [&status](const char* key) {
        return leadingNumber(statusField(status, key)).value_or(0);
    };
    const std::string_view state = statusField(status, "State");
    if (state.empty() || state.starts_with('Z') || state.starts_with('X')) return std::nullopt;

    ProcessInfo process;
    process.pid = static_cast<pid_t>(number("Tgid"));
    const std::string_view pids = statusField(status, "NStgid");
    process.innerPid =
        static_cast<pid_t>(leadingNumber(pids.substr(pids.rfind('\t') + 1)).value_or(process.pid));
    process.tracer = static_cast<pid_t>(number("TracerPid"));
    process.parent = static_cast<pid_t>(number("PPid"));
    process.uid = static_cast<uid_t>(number("Uid"));
    process.user = userName(process.uid);
    process.residentBytes = number("VmRSS") * 1024;
    process.isSuspended = state.starts_with('T');

    const std::string folder = "/proc/" + std::to_string(process.pid);
    process.command = shellCommand(splitAtNul(readFile(folder + "/cmdline").value_or("")));
    readEnvironment(process, folder);
    readLibraries(process, folder);
    return process;
}

pid_t parentOf(pid_t pid) {
    const std::string status = readFile("/proc/" + std::to_string(pid) + "/status").value_or("");
    return static_cast<pid_t>(leadingNumber(statusField(status, "PPid")).value_or(0));
}

std::vector<std::string> librariesOf(pid_t pid) {
    std::vector<std::string> paths;
    std::istringstream lines(readFile("/proc/" + std::to_string(pid) + "/maps").value_or(""));
    for (std::string line; std::getline(lines, line);) {
        const std::string path = line.substr(std::min(line.size(), line.find('/')));
        if (contains(path, ".so") && (paths.empty() || paths.back() != path)) paths.push_back(path);
    }
    return paths;
}

bool hasProcessGroup(pid_t pid) {
    std::error_code error;
    for (std::filesystem::directory_iterator task("/proc/" + std::to_string(pid) + "/task", error);
         task != end(task); task.increment(error)) {
        const std::string name = readFile(task->path() / "comm").value_or("");
        if (support::isThreadOfProcessGroup(name)) return true;
    }
    return false;
}

std::vector<pid_t> listPids() {
    std::vector<pid_t> pids;
    std::error_code error;
    for (std::filesystem::directory_iterator entry("/proc", error); entry != end(entry);
         entry.increment(error)) {
        if (const auto pid = leadingNumber(entry->path().filename().string()))
            pids.push_back(static_cast<pid_t>(*pid));
    }
    return pids;
}

std::vector<ProcessInfo> listProcesses() {
    std::map<pid_t, std::int64_t> gpuBytes = Nvml::instance().bytesByProcess();
    if (!areOurPids(gpuBytes)) gpuBytes.clear();
    std::vector<ProcessInfo> processes;
    for (const pid_t pid : listPids()) {
        auto process = pid != getpid() ? inspectProcess(pid) : std::nullopt;
        if (!process || process->command.empty()) continue;
        if (const auto found = gpuBytes.find(pid); found != gpuBytes.end()) {
            process->gpuBytes = found->second;
            process->usesCuda = true;
        }
        processes.push_back(std::move(*process));
    }
    const auto key = [](const ProcessInfo& process) {
        return std::tuple(process.usesCuda || !process.torchLibrary.empty(), process.isPython,
                          process.gpuBytes, process.residentBytes, -process.pid);
    };
    std::sort(processes.begin(), processes.end(),
              [&key](const auto& a, const auto& b) { return key(a) > key(b); });
    return processes;
}

} // namespace vramscope
