#include "app/cli/command_line.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <filesystem>

#include "app/cli/capture/commands.h"
#include "app/cli/capture/inspect.h"
#include "app/cli/capture/request.h"
#include "app/cli/commands.h"
#include "app/cli/plan_command.h"
#include "app/cli/top/terminal.h"
#include "app/cli/top/top.h"
#include "app/cli/usage.h"
#include "capture/host/remote/remote.h"
#include "capture/host/remote/s3.h"
#include "core/analysis/flops/peak_rates.h"
#include "core/base/budget.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/io/sources.h"
#include "core/formats/save.h"
#include "core/torch/alloc_conf.h"

namespace vramscope::cli {
namespace {

constexpr const char* kFileHelp =
    "A recording, snapshot, trace, log or archive, or - for standard input; or a snapshot and a trace of one "
    "run";
constexpr const char* kTargetHelp =
    "The process id of the job or its launcher; or HOST:PID for ssh, docker://CONTAINER:PID or "
    "pod://[NAMESPACE/]POD:PID";

struct Arguments {
    Source source;
    std::string output;
    CsvChoice csv;
    std::string before, after;
    std::optional<double> failAbove;
    std::optional<AllocatorSettings> settings;
    std::optional<std::int64_t> capacity;
    CaptureRequest request;
    std::string target, host;
    std::vector<std::string> command;
    SelftestRequest selftest;
    PlanRequest plan;
    pid_t pid = 0;
    std::size_t top = 20;
    bool json = false;
    bool merges = false;
    bool showsAllThreads = false;
};

const CLI::Range& positive() {
    static const CLI::Range range(1, std::numeric_limits<int>::max(), "");
    return range;
}

std::string checkTarget(const std::string& text) {
    return parseTarget(text) ? "" : "\"" + text + "\" is neither a process id nor HOST:PID";
}

std::string checkReportName(const std::string& name) {
    return name.ends_with(".html") || name.ends_with(".htm") || name.ends_with(".png")
               ? ""
               : "the name must end in .html or .png";
}

std::string checkConvertedName(const std::string& name) {
    return saveFormatOf(name) || name.ends_with(".sqlite") || name.ends_with(".csv")
               ? ""
               : "the name must end in .vrs, .json, .json.gz, .pickle, .sqlite or .csv";
}

CLI::Option* addFiles(CLI::App& command, Arguments& arguments, const std::string& description) {
    return command.add_option("file", arguments.source.paths, description)->expected(1, 2);
}

void addKeepMetadata(CLI::App& command, Arguments& arguments) {
    command.add_flag("--keep-metadata", arguments.source.options.keepsUserMetadata,
                     "Include a trace's unknown metadata, which can hold secrets");
}

void addPeakRates(CLI::App& command) {
    const auto use = [](const std::string& path) {
        setenv(kPeakRatesVariable, path.c_str(), 1);
        peakRatesOf({}); // So that a bad file is refused now.
    };
    command
        .add_option_function<std::string>("--peak-rates", use,
                                          "A JSON file of GPUs' peak TFLOP/s, for HFU and MFU")
        ->type_name("FILE");
}

CLI::App& addConvertCommand(CLI::App& app, Arguments& arguments) {
    static const std::map<std::string, TableKind> tables{{"operators", TableKind::Operators},
                                                         {"kernels", TableKind::Kernels},
                                                         {"modules", TableKind::Modules},
                                                         {"sites", TableKind::Sites},
                                                         {"steps", TableKind::Steps},
                                                         {"idle", TableKind::Idle},
                                                         {"owners", TableKind::Owners},
                                                         {"path", TableKind::Path},
                                                         {"python", TableKind::Python},
                                                         {"roofline", TableKind::Roofline},
                                                         {"collectives", TableKind::Collectives},
                                                         {"graphs", TableKind::Graphs}};
    CLI::App& command = *app.add_subcommand("convert", "Write a recording in another format");
    addFiles(command, arguments, kFileHelp)->required();
    command
        .add_option(
            "-o,--output", arguments.output,
            "OUT.vrs, OUT.json[.gz] (Chrome trace), OUT.pickle (PyTorch snapshot), OUT.sqlite or OUT.csv")
        ->required()
        ->check(checkConvertedName);
    command
        .add_option_function<std::string>(
            "--table", [&arguments](const std::string& name) { arguments.csv.table = tables.at(name); },
            "For CSV: the table. The default is operators, where there are any")
        ->check(CLI::IsMember(tables));
    command.add_flag("--by-call", arguments.csv.byCall,
                     "For CSV: a row for each call of an operator or kernel");
    command
        .add_flag("--by-shape", arguments.csv.byShape,
                  "For CSV: a row for each operator's inputs, or kernel's grid and block")
        ->excludes("--by-call");
    command.add_option("--device", arguments.csv.device, "For CSV: whose memory counts, as in cuda:1 or cpu");
    addKeepMetadata(command, arguments);
    command.callback([&arguments] {
        if (arguments.csv != CsvChoice() && !arguments.output.ends_with(".csv"))
            throw CLI::ValidationError(
                "--table, --by-call, --by-shape and --device are for an output that ends in .csv");
    });
    return command;
}

void addCapacity(CLI::App& command, std::optional<std::int64_t>& capacity, const char* description) {
    const auto set = [&capacity](const std::string& text) {
        capacity = parseBytes(text);
        if (!capacity)
            throw CLI::ValidationError("--capacity needs a size such as 80GiB, not \"" + text + "\"");
    };
    command.add_option_function<std::string>("--capacity", set, description)->type_name("SIZE");
}

void addAllocConf(CLI::App& command, std::optional<AllocatorSettings>& settings) {
    const auto set = [&settings](const std::string& text) {
        try {
            settings = parseAllocConf(text);
        } catch (const Error& error) {
            throw CLI::ValidationError("--alloc-conf", error.what());
        }
    };
    command
        .add_option_function<std::string>("--alloc-conf", set,
                                          "A value of PYTORCH_CUDA_ALLOC_CONF; empty for the defaults")
        ->type_name("SETTINGS");
}

/// For `diagnose` and `whatif`.
CLI::App& addMemoryCommand(CLI::App& app, Arguments& arguments, const char* name, const char* description,
                           const char* capacityHelp, const std::string& fileHelp = kFileHelp) {
    CLI::App& command = *app.add_subcommand(name, description);
    addFiles(command, arguments, fileHelp)->required();
    addCapacity(command, arguments.capacity, capacityHelp);
    command.add_flag("--json", arguments.json, "Print JSON");
    return command;
}

CLI::App& addWhatIfCommand(CLI::App& app, Arguments& arguments) {
    CLI::App& command =
        addMemoryCommand(app, arguments, "whatif",
                         "Replay the allocations under other allocator settings, or try the usual ones",
                         "Replay on a device of this size, such as 80GiB");
    addAllocConf(command, arguments.settings);
    return command;
}

CLI::App& addPlanCommand(CLI::App& app, Arguments& arguments) {
    CLI::App& command = *app.add_subcommand(
        "plan", "Predict the peak after a change to the job, or rank the changes that would make it fit");
    addPlanOptions(command, arguments.plan);
    addCapacity(command, arguments.plan.changes.capacity, "Plan for a device of this size, such as 80GiB");
    addAllocConf(command, arguments.plan.changes.settings);
    command.add_flag("--json", arguments.json, "Print JSON, with the curve");
    return command;
}

CLI::App& addDiffCommand(CLI::App& app, Arguments& arguments) {
    CLI::App& command = *app.add_subcommand("diff", "Say what changed in memory and time between two runs");
    command.add_option("before", arguments.before, "A file in any format")->required();
    command.add_option("after", arguments.after, "Another")->required();
    command
        .add_option("--fail-above", arguments.failAbove,
                    "Exit with 3 if peak memory or step time grew by more per cent than this")
        ->type_name("PERCENT")
        ->check(CLI::Range(0.0, 1e9, ""));
    command.add_option("--top", arguments.top, "Rows in each table (20)")->check(positive());
    command.add_flag("--json", arguments.json, "Print JSON, with every row");
    return command;
}

CLI::App& addInspectCommand(CLI::App& app, Arguments& arguments) {
    CLI::App& command = *app.add_subcommand(
        "inspect",
        "Watch a running job for up to ten seconds, and say who holds its memory and what is wrong");
    CaptureOptions& options = arguments.request.capture;
    command.add_option("pid", arguments.pid, "The process id of the job or its launcher")
        ->required()
        ->check(positive());
    addDuration(command, options);
    command.add_option("-o,--output", options.outputPath,
                       "Keep the recording: a .vrs file, or a folder for ranks");
    command.add_flag("--json", arguments.json, "Print JSON, with every owner and thread");
    command.add_flag("--threads", arguments.showsAllThreads, "Print every thread's whole stack");
    return command;
}

CLI::App& addTopCommand(CLI::App& app, Arguments& arguments) {
    CLI::App& command =
        *app.add_subcommand("top", "List this machine's GPUs and jobs in the terminal, and watch one live");
    CaptureOptions& options = arguments.request.capture;
    command.add_option("pid", arguments.target, kTargetHelp)->check(checkTarget);
    addLevel(command, options);
    CLI::Option* budget = addBudget(command, options);
    budget->description(fmt::format("{} ({})", budget->get_description(), top::kUsualBudget));
    addNoCensus(command, options);
    command.callback(
        [&options] { options.budget = options.budget > 0 ? options.budget : top::kUsualBudget; });
    return command;
}

CLI::App& addStreamCommand(CLI::App& app, Arguments& arguments) {
    CLI::App& command = *app.add_subcommand("stream", "What `attach HOST:PID` runs there")->group("");
    CaptureOptions& options = arguments.request.capture;
    command.add_option("pid", arguments.pid)->required()->check(positive());
    command.add_option("--steps", options.steps)->check(positive());
    addBudget(command, options);
    command.add_flag("--explicit-steps", options.stepsAreGiven);
    addNoCensus(command, options);
    addLevel(command, options);
    return command;
}

CLI::App& addSelftestCommand(CLI::App& app, SelftestRequest& request) {
    CLI::App& command = *app.add_subcommand(
        "selftest", "Run small jobs, and compare each kind of capture with PyTorch's own figures");
    command.add_option("--python", request.python, "The interpreter that has your PyTorch (python3)")
        ->type_name("PYTHON");
    command.add_option("--only", request.checks, "Run only these checks, as in memory,clock")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("CHECKS");
    command
        .add_option("--keep", request.keptFolder,
                    "Keep the recordings, raw CUPTI buffers and results in this new or empty folder")
        ->type_name("FOLDER");
    command.add_flag("--json", request.printsJson, "Print JSON");
    return command;
}

[[noreturn]] void attachInWindow(const std::string& target, const CaptureOptions& options) {
    std::vector<std::string> arguments{"--attach=" + target, "--level", nameOf(options.level)};
    if (!options.takesCensuses) arguments.emplace_back("--no-census");
    if (options.budget > 0)
        arguments.insert(arguments.end(), {"--budget", fmt::format("{}", options.budget)});
    openWindow(arguments);
}

int openInWindow(const std::vector<std::string>& paths, const std::string& earlierRun) {
    std::vector<std::string> arguments{"--compare", earlierRun, "--"};
    for (const std::string& path : paths) {
        if (std::error_code ignored; path != kStandardInput && !s3::isUrl(path) &&
                                     !std::filesystem::exists(fileOfPath(path), ignored)) {
            say(path + " is neither a command nor a file. `vramscope --help` lists the commands.");
            return path.find_first_of("./") == std::string::npos ? kWrongUsage : kFailed;
        }
        arguments.push_back(path);
    }
    openWindow(arguments);
}

} // namespace

int run(int argc, char** argv, const std::string& version) {
    Arguments arguments;
    CLI::App app("Profiles the GPU memory and kernels of PyTorch jobs. With no command, opens the window.",
                 "vramscope");
    app.set_version_flag("--version", "vramscope " + version);
    app.require_subcommand(0, 1);
    addFiles(app, arguments, kFileHelp + std::string("; or a folder of ranks"));

    const CLI::App& inspectCommand = addInspectCommand(app, arguments);
    const CLI::App& topCommand = addTopCommand(app, arguments);
    CLI::App& attachCommand = *app.add_subcommand(
        "attach", "Attach to a running job: in the window or the terminal, or with -o to a file");
    addCaptureOptions(attachCommand, arguments.request);
    attachCommand.add_flag(
        "--finalize-cupti", arguments.request.capture.finalizesCupti,
        "Shut CUPTI down at the detach, so that the job gets its full speed back (CUDA 12.6 or later)");
    attachCommand.add_option("pid", arguments.target, kTargetHelp)->required()->check(checkTarget);

    CLI::App& recordCommand =
        *app.add_subcommand("record", "Launch a job under capture, and exit with its status");
    addCaptureOptions(recordCommand, arguments.request)->required();
    recordCommand.add_option("command", arguments.command, "The job's command, after --")->required();
    recordCommand.positionals_at_end();

    CLI::App& summaryCommand =
        *app.add_subcommand("summary", "Print peaks, retries, and the top operators and kernels");
    addFiles(summaryCommand, arguments, kFileHelp + std::string("; or a folder"))->required();
    summaryCommand.add_option("--top", arguments.top, "Rows in each table (20)")->check(positive());
    summaryCommand.add_flag("--json", arguments.json, "Print JSON, with every row");
    summaryCommand.add_flag("--merge", arguments.merges,
                            "Sum the ranks in an archive or a trace, as one recording");
    addKeepMetadata(summaryCommand, arguments);

    CLI::App& diagnoseCommand =
        addMemoryCommand(app, arguments, "diagnose",
                         "Say why memory ran out, what leaks, what holds the peak, and what is slow",
                         "The GPU's size, such as 80GiB, where the file does not give it",
                         kFileHelp + std::string("; or a folder"));
    const CLI::App& planCommand = addPlanCommand(app, arguments);
    CLI::App& whatIfCommand = addWhatIfCommand(app, arguments);
    CLI::App& diffCommand = addDiffCommand(app, arguments);

    CLI::App& reportCommand = *app.add_subcommand("report", "Write an HTML or PNG report; needs no display");
    addFiles(reportCommand, arguments, kFileHelp + std::string("; or a folder"))->required();
    reportCommand.add_option("-o,--output", arguments.output, "OUT.html or OUT.png")
        ->required()
        ->check(checkReportName);

    CLI::App& convertCommand = addConvertCommand(app, arguments);

    CLI::App& doctorCommand =
        *app.add_subcommand("doctor", "Say what capture can do on this machine or in a job");
    doctorCommand.add_option("pid", arguments.pid, "The job's process id")->check(positive());
    const CLI::App& selftestCommand = addSelftestCommand(app, arguments.selftest);

    CLI::App& callsCommand = *app.add_subcommand(
        "calls", "Print each outermost operator and named range with its memory, as JSON");
    addFiles(callsCommand, arguments, kFileHelp)->required();
    callsCommand.add_option("--device", arguments.csv.device, "Whose memory counts, as in cuda:1 or cpu");
    CLI::App& processesCommand = *app.add_subcommand("processes", "Print a line of JSON for each process");
    processesCommand.add_option("host", arguments.host, "Of that machine or container, named as for attach");
    const CLI::App& streamCommand = addStreamCommand(app, arguments);

    for (CLI::App* command : {&app, &reportCommand})
        command
            ->add_option("--compare", arguments.before,
                         "An earlier run: overlay its curve, and list what changed")
            ->type_name("FILE");
    for (CLI::App* command : {&app, &attachCommand, &summaryCommand, &reportCommand}) addPeakRates(*command);

    // These hidden options serve the package's build and the shells. The words after them bypass the parser.
    if (argc > 1 && argv[1] == std::string_view("--man-page")) {
        std::cout << manPage(usageOf(app));
        return kDone;
    }
    if (argc > 1 && argv[1] == std::string_view("--complete")) {
        for (const std::string& word : completionsOf(usageOf(app), {argv + 2, argv + argc}))
            std::cout << word << '\n';
        return kDone;
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() == 0 || !messagesAreJson())
            return app.exit(error) == 0 ? kDone : kWrongUsage;
        say(error.what());
        return kWrongUsage;
    }

    if (budget::isSettingIgnored())
        say("VRAMSCOPE_MEMORY_MIB is ignored. It takes a number of MiB, such as 2048.");
    const CaptureRequest& request = arguments.request;
    const bool isLive = attachCommand && request.capture.outputPath.empty();
    if (topCommand || (isLive && !canOpenWindow() && top::Terminal::isThere())) {
        const auto [host, pid] = parseTarget(arguments.target).value_or(std::pair("", 0));
        return top::run(host, pid, request.capture);
    }
    if (isLive) attachInWindow(arguments.target, request.capture);
    if (const auto target = parseTarget(arguments.target))
        return attach(target->first, target->second, request);
    if (inspectCommand)
        return inspect(arguments.pid, request.capture, arguments.json, arguments.showsAllThreads);
    if (recordCommand) return record(arguments.command, request);
    if (streamCommand) return stream(arguments.pid, request.capture);
    if (processesCommand) return processes(arguments.host);
    if (callsCommand) return calls(arguments.source, arguments.csv.device);
    if (summaryCommand) return summary(arguments.source, arguments.top, arguments.json, arguments.merges);
    if (diagnoseCommand) return diagnose(arguments.source, arguments.capacity, arguments.json);
    if (planCommand) return printPlan(arguments.plan, arguments.json);
    if (whatIfCommand)
        return whatIf(arguments.source, arguments.settings, arguments.capacity, arguments.json);
    if (diffCommand)
        return diff(arguments.before, arguments.after, arguments.failAbove, arguments.top, arguments.json);
    if (reportCommand) return report(arguments.source, arguments.output, arguments.before);
    if (convertCommand) return convert(arguments.source, arguments.output, arguments.csv);
    if (doctorCommand) return doctor(arguments.pid != 0 ? std::optional(arguments.pid) : std::nullopt);
    if (selftestCommand) selftest(arguments.selftest);
    return openInWindow(arguments.source.paths, arguments.before);
}

} // namespace vramscope::cli
