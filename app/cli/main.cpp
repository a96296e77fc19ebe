// `vramscope`: the command line. It has no Qt, so that it runs on a cluster node.
#include <iostream>

#include "app/cli/command_line.h"
#include "app/cli/terminal/console.h"
#include "core/base/error.h"
#include "core/base/memory_reserve.h"
#include "core/base/progress.h"

int main(int argc, char** argv) {
    using namespace vramscope;
    keepMemoryReserves();
    try {
        const int status = cli::run(argc, argv, VRAMSCOPE_VERSION);
        if (!std::cout.flush()) throw Error("Cannot write to standard output.");
        return status;
    } catch (const Cancelled&) {
        cli::say("cancelled");
        return cli::kCancelled;
    } catch (const std::exception& error) {
        cli::say(failureText(error));
        return cli::kFailed;
    }
}
