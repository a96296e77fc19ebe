#include "capture/host/session/doctor.h"

#include <unistd.h>

#include <filesystem>
#include <regex>

#include "capture/host/process/installation.h"
#include "capture/host/process/nvml.h"
#include "capture/host/session/attach.h"
#include "core/base/text.h"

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
    const std::vector<Nvml::Device> devices = nvml.devices();
    if (devices.empty()) {
        checks.push_back({Check::Limited, "GPU",
                          (nvml.problem().empty() ? "NVML sees no device" : nvml.problem()) +
                              ". CPU jobs can still be recorded."});
    }
    for (const Nvml::Device& device : devices) {
        checks.push_back(
            {Check::Works, "GPU",
             device.name + ", " + formatBytes(device.used) + " of " + formatBytes(device.total) + " in use"});
    }
}

Check checkPython(const ProcessInfo& process, const std::string& folder) {
    if (!process.isPython)
        return {Check::Limited, "Python", "not a Python program, so there are no stacks or modules"};
    std::error_code ignored;
    const std::string program = std::filesystem::read_symlink(folder + "/exe", ignored);
    const std::string version =
        firstMatch(program + "\n" + readFile(folder + "/maps").value_or(""), R"(python(3\.\d+t?))");
    if (std::regex_match(version, std::regex(R"(3\.1[0-4])")))
        return {Check::Works, "Python", version + ": stacks and modules"};
    return {Check::Limited, "Python",
            (version.empty() ? "version unknown" : version) +
                ". Stacks and modules need CPython 3.10 to 3.14 with the GIL."};
}

Check checkTorch(const ProcessInfo& process, const std::string& folder) {
    if (process.torchLibrary.empty())
        return {Check::Limited, "PyTorch", "not loaded. Operators will be recorded once the job imports it."};
    const auto package = std::filesystem::path(process.torchLibrary).parent_path().parent_path();
    const std::string source = readFile(folder + "/root" + package.string() + "/version.py").value_or("");
    const std::string version = firstMatch(source, R"(__version__ = ['"]([^'"]+))");
    return {Check::Works, "PyTorch",
            (version.empty() ? process.torchLibrary : version) + ": operators, steps and memory"};
}

Check checkKernels(const ProcessInfo& process) {
    if (!process.usesCuda)
        return {Check::Limited, "Kernels", "the job has not loaded the CUDA driver, so there are none"};
    if (process.cuptiLibrary.empty()) {
        return {Check::Limited, "Kernels",
                "the job has not loaded CUPTI. The agent will look for it beside libcudart; otherwise put it "
                "on the job's LD_LIBRARY_PATH."};
    }
    return {Check::Works, "Kernels",
            "through " + process.cuptiLibrary + ", unless another profiler holds it"};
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
    if (connectToLoadedAgent(process))
        attach = {Check::Works, "Attach", "the agent is loaded already, so no ptrace is needed"};
    return {
        {Check::Works, "Process", std::to_string(process.pid) + " " + process.user + " " + process.command},
        attach,
        checkPython(process, folder),
        checkTorch(process, folder),
        checkKernels(process)};
}

} // namespace vramscope
