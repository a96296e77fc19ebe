// The checks are a Python program, capture/selftest. This finds it, and becomes the Python that runs it.
#include <unistd.h>

#include "app/cli/commands.h"
#include "capture/host/process/child_process.h"
#include "capture/host/process/installation.h"

namespace vramscope::cli {
namespace {

/// Without this, any program that exits with 0 would pass the self-test.
void requireRecentPython(const std::string& python) {
    const std::string advice = " Give --python the interpreter that has your PyTorch.";
    const std::string probe = "import sys; print('is recent: ' + str(sys.version_info >= (3, 10)))";
    std::string answer;
    try {
        answer = runToEnd({python, "-B", "-c", probe}).output;
    } catch (const Error& error) {
        throw Error(error.what() + advice);
    }
    if (answer.find("is recent: True") == std::string::npos)
        throw Error(python + " is not a working Python 3.10 or later." + advice);
}

} // namespace

void selftest(const SelftestRequest& request) {
    requireRecentPython(request.python);
    // With -B, Python writes no bytecode into the installation.
    std::vector<std::string> words{request.python, "-B", installation::selftestDriver(), "drive",
                                   "--vramscope=" + installation::runningProgram()};
    if (request.printsJson) words.emplace_back("--json");
    if (!request.keptFolder.empty()) words.push_back("--keep=" + request.keptFolder);
    for (const std::string& name : request.checks) words.push_back("--only=" + name);
    execvp(words[0].c_str(), argumentPointers(words).data());
    throw Error("Cannot start " + request.python + ": " + describeErrno(errno) + ".");
}

} // namespace vramscope::cli
