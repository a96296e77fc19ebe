// `vramscope`: the command line. It has no Qt, so that it runs on a cluster node.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>

#include "app/cli/commands.h"

namespace vramscope::cli {
namespace {

struct Arguments {
    std::string path, output;
    std::string level = "operators";
    std::vector<std::string> command;
    pid_t pid = 0;
    double seconds = 0;
    std::size_t steps = 0;
    std::size_t top = 20;
    bool json = false;

    CaptureOptions captureOptions() const {
        if (level == "full")
            say("note: this version records no shapes, so --level full is the same as operators.");
        CaptureOptions options{output, level == "memory" ? CaptureLevel::Memory : CaptureLevel::Operators};
        if (seconds > 0) options.duration = static_cast<Duration>(seconds * kSecond);
        if (steps > 0) options.steps = steps;
        return options;
    }
};

const CLI::Range& positive() {
    static const CLI::Range range(1, std::numeric_limits<int>::max(), "");
    return range;
}

/// Returns the option for the output file.
CLI::Option* addCaptureOptions(CLI::App& command, Arguments& arguments) {
    CLI::Option* output =
        command.add_option("-o,--output", arguments.output, "Write the recording to this .vrs file");
    command.add_option("--duration", arguments.seconds, "Detach after this many seconds")
        ->check(CLI::Range(0.001, 1e8, ""))
        ->needs(output);
    command.add_option("--steps", arguments.steps, "Record exactly this many whole steps")
        ->check(positive())
        ->needs(output);
    command
        .add_option("--level", arguments.level,
                    "memory only, or also operators, modules, stacks and kernels (the default)")
        ->check(CLI::IsMember({"memory", "operators", "full"}));
    return output;
}

std::string checkReportName(const std::string& name) {
    return name.ends_with(".html") || name.ends_with(".htm") || name.ends_with(".png")
               ? ""
               : "the name must end in .html or .png";
}

int run(int argc, char** argv) {
    Arguments arguments;
    CLI::App app("Profiles the GPU memory and kernels of PyTorch jobs. With no command, opens the window.",
                 "vramscope");
    app.set_version_flag("--version", "vramscope " VRAMSCOPE_VERSION);
    app.require_subcommand(0, 1);
    app.add_option("file", arguments.path, "A recording to open in the window");

    CLI::App& attachCommand =
        *app.add_subcommand("attach", "Attach to a running job: in the window, or with -o to a file");
    attachCommand.add_option("pid", arguments.pid, "The job's process id")->required()->check(positive());
    addCaptureOptions(attachCommand, arguments);

    CLI::App& recordCommand =
        *app.add_subcommand("record", "Launch a job under capture, and exit with its status");
    addCaptureOptions(recordCommand, arguments)->required();
    recordCommand.add_option("command", arguments.command, "The job's command, after --")->required();
    recordCommand.positionals_at_end();

    CLI::App& summaryCommand =
        *app.add_subcommand("summary", "Print peaks, retries, and the top operators and kernels");
    summaryCommand.add_option("file", arguments.path, "A recording, or a folder of them")->required();
    summaryCommand.add_option("--top", arguments.top, "Rows in each table (20)")->check(positive());
    summaryCommand.add_flag("--json", arguments.json, "Print JSON, with every row");

    CLI::App& reportCommand = *app.add_subcommand("report", "Write an HTML or PNG report; needs no display");
    reportCommand.add_option("file", arguments.path, "A recording")->required();
    reportCommand.add_option("-o,--output", arguments.output, "OUT.html or OUT.png")
        ->required()
        ->check(checkReportName);

    CLI::App& doctorCommand =
        *app.add_subcommand("doctor", "Say what capture can do on this machine or in a job");
    doctorCommand.add_option("pid", arguments.pid, "The job's process id")->check(positive());

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? kDone : kWrongUsage;
    }

    if (attachCommand && arguments.output.empty())
        openWindow({"--attach", std::to_string(arguments.pid), "--level", arguments.level});
    if (attachCommand) return attach(arguments.pid, arguments.captureOptions());
    if (recordCommand) return record(arguments.command, arguments.captureOptions());
    if (summaryCommand) return summary(arguments.path, arguments.top, arguments.json);
    if (reportCommand) return report(arguments.path, arguments.output);
    if (doctorCommand) return doctor(arguments.pid != 0 ? std::optional(arguments.pid) : std::nullopt);
    if (arguments.path.empty()) openWindow({});
    if (std::error_code ignored; !std::filesystem::exists(arguments.path, ignored)) {
        say(arguments.path + " is neither a command nor a file. `vramscope --help` lists the commands.");
        return arguments.path.find_first_of("./") == std::string::npos ? kWrongUsage : kFailed;
    }
    openWindow({"--", arguments.path});
}

} // namespace
} // namespace vramscope::cli

int main(int argc, char** argv) {
    using namespace vramscope;
    try {
        const int status = cli::run(argc, argv);
        if (!std::cout.flush()) throw Error("Cannot write to standard output.");
        return status;
    } catch (const std::exception& error) {
        cli::say(error.what());
        return cli::kFailed;
    }
}
