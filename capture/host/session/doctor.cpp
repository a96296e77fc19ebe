#include "capture/host/session/doctor.h"

#include <unistd.h>

#include <climits>
#include <filesystem>
#include <regex>

#include "capture/host/process/installation.h"
#include "capture/host/process/nvml.h"
#include "capture/host/session/attach.h"
#include "capture/protocol/support.h"
#include "core/base/text.h"
#include "core/present/words/notices.h"

namespace vramscope {
namespace {

std::string firstMatch(const std::string& text, const char* pattern) {
    std::smatch match;
    return std::regex_search(text, match, std::regex(pattern)) ? match[1].str() : "";
}

Check checkPart(const char* subject, std::string (*locate)(), Check::Verdict ifMissing) {
    try {
        return {Check::Works, subject, locate()};
    } catch (const Error& error) {
        return {ifMissing, subject, error.what()};
    }
}

Check checkPtrace() {
    const int scope = ptraceScope().value_or(0);
    const std::string setting = "kernel.yama.ptrace_scope is " + std::to_string(scope);
    if (scope >= 3)
        return {Check::Limited, "Attach",
                setting + ", which forbids it. Start jobs with `vramscope record`."};
    if (geteuid() == 0) {
        constexpr int kSysPtrace = 19;
        const std::string capabilities =
            firstMatch(readFile("/proc/self/status").value_or(""), R"(CapEff:\s*(\w+))");
        if ((std::strtoull(capabilities.c_str(), nullptr, 16) >> kSysPtrace & 1) != 0)
            return {Check::Works, "Attach", "to any process, as root"};
        return {Check::Limited, "Attach",
                "root lacks SYS_PTRACE here. If attach fails, add that capability to the container, or use "
                "`vramscope record`."};
    }
    if (scope == 0) return {Check::Works, "Attach", "to your own processes"};
    return {Check::Limited, "Attach",
            setting +
                ", so the injector needs root once for each job. The window offers pkexec, and "
                "`vramscope attach` prints the sudo command. `vramscope record` needs neither."};
}

void checkGpus(std::vector<Check>& checks) {
    const Nvml& nvml = Nvml::instance();
    const std::vector<Nvml::Answer> devices = nvml.devices();
    if (devices.empty()) {
        checks.push_back({Check::Limited, "GPU",
                          (nvml.problem() ? nvmlFaultText(*nvml.problem()) : "NVML sees no device") +
                              ". CPU jobs can still be recorded."});
    }
    for (const auto& [device, problem] : devices) {
        checks.push_back(!problem ? Check{Check::Works, "GPU",
                                          device.name + ", " + formatBytes(device.used) + " of " +
                                              formatBytes(device.total) + " in use"}
                                  : Check{Check::Limited, "GPU",
                                          device.name + ". Memory outside PyTorch is unknown: " +
                                              nvmlFaultText(*problem) + "."});
    }
}

/// The second number of a version that has the given first, or -1.
int minorOf(const std::string& version, const std::string& major) {
    return version.starts_with(major + ".")
               ? static_cast<int>(std::strtol(version.c_str() + major.size() + 1, nullptr, 10))
               : -1;
}

Check checkPython(const ProcessInfo& process, const std::string& folder) {
    if (!process.isPython)
        return {Check::Limited, "Python", "not a Python program, so there are no stacks or modules"};
    std::error_code ignored;
    const std::string program = std::filesystem::read_symlink(folder + "/exe", ignored);
    const std::string version =
        firstMatch(program + "\n" + readFile(folder + "/maps").value_or(""), R"(python(3\.\d+t?))");
    const int minor = version.ends_with('t') ? -1 : minorOf(version, "3");
    if (minor > support::kNewestPython)
        return {Check::Limited, "Python",
                version +
                    " is newer than this vramscope. Stacks and modules are recorded if they pass a test in "
                    "the job."};
    if (minor >= support::kOldestPython) return {Check::Works, "Python", version + ": stacks and modules"};
    return {Check::Limited, "Python",
            (version.empty() ? "version unknown" : version) + ". Stacks and modules need CPython 3." +
                std::to_string(support::kOldestPython) + " or later with the GIL."};
}

Check checkTorch(const ProcessInfo& process, const std::string& folder) {
    if (process.torchLibrary.empty())
        return {Check::Limited, "PyTorch", "not loaded. Operators will be recorded once the job imports it."};
    const auto package = std::filesystem::path(process.torchLibrary).parent_path().parent_path();
    const std::string source = readFile(folder + "/root" + package.string() + "/version.py").value_or("");
    const std::string version = firstMatch(source, R"(__version__ = ['"]([^'"]+))");
    const int minor = minorOf(version, "2");
    if (version.starts_with("1.") || (minor >= 0 && minor < support::kOldestTorch))
        return {Check::Limited, "PyTorch",
                version + ": memory totals only. All else needs 2." + std::to_string(support::kOldestTorch) +
                    " or later."};
    if (process.usesCuda && process.cacheBypass != support::CacheBypass::None)
        return {Check::Limited, "PyTorch",
                version + ": no CUDA memory, because with " +
                    (process.cacheBypass == support::CacheBypass::AsyncBackend
                         ? "the cudaMallocAsync backend"
                         : "PYTORCH_NO_CUDA_MEMORY_CACHING") +
                    " it reports no allocations."};
    if (!version.empty() && (minor < 0 || minor > support::kNewestTorch))
        return {Check::Limited, "PyTorch",
                version +
                    " is newer than this vramscope. Each feature is tested in the job, and a note names any "
                    "that fails."};
    return {Check::Works, "PyTorch",
            (version.empty() ? process.torchLibrary : version) + ": operators, steps and memory"};
}

Check checkKernels(const ProcessInfo& process, const std::string& folder) {
    const std::vector<std::string> libraries = librariesOf(process.pid);
    for (const auto& [fileName, name] : support::kOtherGpus) {
        if (std::ranges::any_of(libraries,
                                [file = fileName](const std::string& path) { return path.ends_with(file); }))
            return {
                Check::Limited, "Kernels",
                std::string("none on ") + name + ". Its memory is recorded, which is untried on hardware."};
    }
    if (!process.usesCuda)
        return {Check::Limited, "Kernels", "the job has not loaded the CUDA driver, so there are none"};
    std::string cupti = process.cuptiLibrary;
    // Only the job can tell which CUDA its driver supports, and what its loader would find.
    for (const std::string& place : support::cuptiPlaces(libraries, process.isPython, INT_MAX)) {
        if (cupti.empty() && place.starts_with('/') &&
            access((folder + "/root").append(place).c_str(), R_OK) == 0)
            cupti = place;
    }
    if (cupti.empty()) {
        return {Check::Limited, "Kernels",
                process.isPython ? std::string("none, because libcupti was not found. ") + kCuptiAdvice + "."
                                 : "only if libcupti is on the job's library path."};
    }
    if (support::isCuptiOfCuda11(cupti))
        return {Check::Limited, "Kernels",
                "none, because the job's CUPTI is from CUDA 11, and 12 or 13 is needed."};
    return {Check::Works, "Kernels", "through " + cupti + ", except while another profiler uses it"};
}

} // namespace

std::vector<Check> checkMachine() {
    std::vector<Check> checks{checkPart("Agent", installation::agentLibrary, Check::Broken),
                              checkPart("Injector", installation::injectorProgram, Check::Broken),
                              checkPart("Window", installation::windowProgram, Check::Limited),
                              checkPtrace()};
    checkGpus(checks);
    for (const ProcessInfo& process : listProcesses()) {
        if (process.usesCuda || !process.torchLibrary.empty()) {
            checks.push_back({Check::Works, "Job",
                              std::to_string(process.pid) + " " + process.user + " " + process.command});
        }
    }
    return checks;
}

std::vector<Check> checkProcess(pid_t pid) {
    const ProcessInfo process = requireAttachable(pid);
    const std::string folder = "/proc/" + std::to_string(process.pid);
    Check attach = checkPtrace();
    if (process.tracer != 0)
        attach = {Check::Broken, "Attach",
                  "process " + std::to_string(process.tracer) + " is tracing it. Close that debugger."};
    if (UniqueFd socket = connectToLoadedAgent(process)) {
        try {
            readHello(std::move(socket), 5000);
            attach = {Check::Works, "Attach", "the agent is loaded already, so no ptrace is needed"};
        } catch (const Error& error) {
            attach = {Check::Limited, "Attach", error.what()};
        }
    }
    return {
        {Check::Works, "Process", std::to_string(process.pid) + " " + process.user + " " + process.command},
        attach,
        checkPython(process, folder),
        checkTorch(process, folder),
        checkKernels(process, folder)};
}

} // namespace vramscope
