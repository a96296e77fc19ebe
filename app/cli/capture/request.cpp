#include "app/cli/capture/request.h"

#include <CLI/App.hpp>
#include <cmath>
#include <csignal>

namespace vramscope::cli {
namespace {

constexpr const char* kWindows = "Windows, written to OUT/iteration_N/rankR.vrs";
constexpr double kLeastBudget = 0.1;
constexpr std::int64_t kMostSteps = std::int64_t{1} << 40;

CLI::Option* addCount(CLI::App& command, const char* name, std::int64_t& value, std::int64_t least,
                      const char* help) {
    return command.add_option(name, value, help)
        ->check(CLI::Range(least, kMostSteps, "").description(""))
        ->type_name("N")
        ->group(kWindows);
}

void checkCycle(const protocol::Cycle& cycle, const std::string& prefix) {
    if (cycle.every > 0 && cycle.active > cycle.every)
        throw CLI::ValidationError(prefix + "active " + std::to_string(cycle.active) +
                                   " is more steps than the period of " + std::to_string(cycle.every) +
                                   " holds. Lower it, or raise " + prefix + "every.");
}

void complete(const CLI::App& command, CaptureRequest& request) {
    const auto has = [&command](const char* name) { return command.count(name) > 0; };
    for (const CLI::Option* option : command.get_options()) {
        const std::string name = option->get_name();
        const bool isForGui = option->get_positional() || name == "--level" || name == "--budget" ||
                              name == "--no-census" || name == "--peak-rates";
        if (!option->empty() && !isForGui && !has("--output")) throw CLI::RequiresError(name, "--output");
    }
    request.windows.plan.takesCensuses = request.capture.takesCensuses;
    request.windows.finalizesCupti = request.capture.finalizesCupti;
    protocol::Plan& plan = request.windows.plan;
    if (has("--memory-every") || has("--memory-active") || has("--memory-skip")) {
        plan.memory = {has("--memory-every") ? plan.memory.every : plan.main.every,
                       has("--memory-active") ? plan.memory.active : plan.main.active,
                       has("--memory-skip") ? plan.memory.skip : plan.main.skip, plan.main.repeat};
        if (plan.memory.every == 0)
            throw CLI::ValidationError("Windows for memory need --every or --memory-every.");
    }
    checkCycle(plan.main, "--");
    checkCycle(plan.memory, "--memory-");
    const bool isPeriodic = plan.main.every > 0 || plan.memory.every > 0;
    const bool isOnDemand = has("--trigger-file") || has("--trigger-signal");
    plan.neverPauses = has("--keep-events") || has("--keep-steps");
    plan.hasWindows = isPeriodic || isOnDemand || plan.neverPauses;
    for (const auto& [name, isUsable] : {std::pair("--skip", isPeriodic),
                                         {"--repeat", isPeriodic},
                                         {"--active", plan.hasWindows},
                                         {"--first-step", plan.hasWindows},
                                         {"--explicit-steps", plan.hasWindows || has("--budget")},
                                         {"--rank", plan.hasWindows}}) {
        if (has(name) && !isUsable) throw CLI::ValidationError(std::string(name) + " needs --every.");
    }
    request.capture.stepsAreGiven = plan.stepsAreGiven;
    if (has("--budget") && (plan.hasWindows || request.capture.steps))
        throw CLI::ValidationError(
            "--budget chooses its own steps, so it does not go with --steps, windows or the flight "
            "recorder.");
    if (plan.hasWindows && request.capture.steps)
        throw CLI::ValidationError("--steps is for one recording. With windows, use --active and --repeat.");
}

void addWindowOptions(CLI::App& command, CaptureRequest& request) {
    protocol::Plan& plan = request.windows.plan;
    addCount(command, "--every", plan.main.every, 1, "Record the last steps of every N");
    addCount(command, "--active", plan.main.active, 1, "Steps in a window (1)");
    addCount(command, "--skip", plan.main.skip, 0, "Steps before the first period (0)");
    addCount(command, "--repeat", plan.main.repeat, 0, "Windows to record; 0 for ever (0)");
    addCount(command, "--first-step", plan.firstStep, 0, "Steps that a resumed job has already done (0)");
    addCount(command, "--memory-every", plan.memory.every, 1,
             "These three give memory its own windows, without kernels");
    addCount(command, "--memory-active", plan.memory.active, 1, "As --active, unless given");
    addCount(command, "--memory-skip", plan.memory.skip, 0, "As --skip, unless given");
    addCount(command, "--keep-events", request.windows.keptEvents, 1,
             "Keep the last N events, and write them on an OOM, a crash or a kill");
    addCount(command, "--keep-steps", request.windows.keptSteps, 1, "The same for the last N steps");
    command
        .add_option("--trigger-file", request.triggerFile,
                    "Start a window when this file is touched (OUT/trigger)")
        ->type_name("FILE")
        ->group(kWindows);
    command
        .add_option_function<std::string>(
            "--trigger-signal",
            [&request](const std::string& name) {
                request.triggerSignal = name.ends_with('1') ? SIGUSR1 : SIGUSR2;
            },
            "Start a window when vramscope gets this signal")
        ->check(CLI::IsMember({"USR1", "USR2", "SIGUSR1", "SIGUSR2"}).description("USR1|USR2"))
        ->group(kWindows);
    command
        .add_flag("--explicit-steps", plan.stepsAreGiven,
                  "Count calls of vramscope.step(), not optimizer steps")
        ->group(kWindows);
    command.add_option("--rank", request.windows.rank, "The job's rank, if it does not say")
        ->check(CLI::NonNegativeNumber.description(""))
        ->type_name("N")
        ->group(kWindows);
}

} // namespace

void addDuration(CLI::App& command, CaptureOptions& options) {
    command
        .add_option_function<double>(
            "--duration",
            [&options](double seconds) {
                if (std::isnan(seconds)) throw CLI::ValidationError("--duration needs a number of seconds.");
                options.duration = static_cast<Duration>(seconds * kSecond);
            },
            "Detach after this many seconds")
        ->check(CLI::Range(0.001, 1e8, "").description(""))
        ->type_name("SECONDS");
}

void addLevel(CLI::App& command, CaptureOptions& options) {
    command
        .add_option_function<std::string>(
            "--level", [&options](const std::string& name) { options.level = captureLevelNamed(name); },
            "memory only; also operators, modules, stacks and kernels (the default); or also shapes")
        ->check(CLI::IsMember({"memory", "operators", "full"}));
}

CLI::Option* addBudget(CLI::App& command, CaptureOptions& options) {
    const auto set = [&options](std::string text) {
        if (text.ends_with('%')) text.pop_back();
        if (!CLI::detail::lexical_cast(text, options.budget) ||
            !(options.budget >= kLeastBudget && options.budget <= 100))
            throw CLI::ValidationError("--budget needs a percentage from 0.1 to 100, such as 1.");
    };
    return command
        .add_option_function<std::string>(
            "--budget", set, "Slow the job by at most this many per cent in any minute, by sampling steps")
        ->type_name("PERCENT");
}

void addNoCensus(CLI::App& command, CaptureOptions& options) {
    command.add_flag_callback(
        "--no-census", [&options] { options.takesCensuses = false; },
        "Never pause the job to find who holds its memory");
}

CLI::Option* addCaptureOptions(CLI::App& command, CaptureRequest& request) {
    static const std::map<std::string, Extra> extras{{"trace", Extra::Trace},
                                                     {"snapshot", Extra::Snapshot},
                                                     {"html", Extra::Html},
                                                     {"kernels", Extra::Kernels}};
    const CLI::Validator positive = CLI::Range(1, std::numeric_limits<int>::max(), "").description("");
    CaptureOptions& capture = request.capture;
    addLevel(command, capture);
    CLI::Option* output =
        command.add_option("-o,--output", capture.outputPath,
                           "A .vrs file; or a folder, for ranks or windows; here or at s3://");
    addBudget(command, capture);
    addDuration(command, capture);
    command.add_option("--steps", capture.steps, "Record exactly this many whole steps")->check(positive);
    const auto chooseRanks = [&request](const std::string& text) {
        try {
            request.ranks = RankChoice(text);
        } catch (const Error& error) {
            throw CLI::ValidationError("--ranks", error.what());
        }
    };
    command.add_option_function<std::string>("--ranks", chooseRanks, "Record only these ranks, as in 0,2-3");
    command
        .add_option("--world-size", request.worldSize, "How many ranks there are, if the job starts its own")
        ->check(positive);
    const auto chooseExtras = [&request](const std::vector<std::string>& names) {
        for (const std::string& name : names) request.extras.insert(extras.at(name));
    };
    command
        .add_option_function<std::vector<std::string>>(
            "--also", chooseExtras, "Write these beside each recording, as in trace,snapshot")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(extras));
    command.add_flag("--json", request.printsJson, "Print a line of JSON on starting, and for each file");
    addNoCensus(command, capture);
    addWindowOptions(command, request);
    command.callback([&command, &request] { complete(command, request); });
    return output;
}

} // namespace vramscope::cli
