#include "app/cli/top/job_list.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/report/text_grid.h"

namespace vramscope::cli::top {
namespace {

constexpr const char* kJobRow = "{:1}{:>7} {:<8} {:>4} {:>4} {:>10} {:>5} {:>10}  ";

/// Folders would push the script's name out of view.
std::string withoutFolders(const std::string& command) {
    std::string brief;
    for (const char letter : command)
        letter == '/' ? void(brief.erase(brief.rfind(' ') + 1)) : brief.push_back(letter);
    return brief;
}

} // namespace

void JobList::update(MachineState state) {
    const auto now = std::chrono::steady_clock::now();
    const double seconds = std::chrono::duration<double>(now - readAt_.value_or(now)).count();
    const std::size_t row = chosenRow();
    std::map<pid_t, double> before;
    for (const MachineState::Job& job : state_.jobs) before[job.process.pid] = job.cpuSeconds;
    state_ = std::move(state);
    readAt_ = now;
    cpuPercent_.clear();
    bool hasChosen = false;
    for (const MachineState::Job& job : state_.jobs) {
        const pid_t pid = job.process.pid;
        if (before.contains(pid) && seconds > 0)
            cpuPercent_[pid] = 100 * std::max(0.0, job.cpuSeconds - before[pid]) / seconds;
        hasChosen = hasChosen || pid == chosen_;
    }
    if (!hasChosen)
        chosen_ = state_.jobs.empty() ? 0 : state_.jobs[std::min(row, state_.jobs.size() - 1)].process.pid;
}

std::size_t JobList::chosenRow() const {
    const auto found =
        std::ranges::find(state_.jobs, chosen_, [](const auto& job) { return job.process.pid; });
    return found != state_.jobs.end() ? static_cast<std::size_t>(found - state_.jobs.begin()) : 0;
}

void JobList::move(int rows) {
    if (state_.jobs.empty()) return;
    chosen_ = state_
                  .jobs[std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(chosenRow()) + rows, 0,
                                                   std::ssize(state_.jobs) - 1)]
                  .process.pid;
}

Lines JobList::gpuLines(Size size) const {
    constexpr std::int64_t kBar = 16;
    if (state_.gpus.empty()) return {{"NVML shows no GPU here.", Style::Faint}};
    Lines lines;
    const std::size_t most = std::max<std::size_t>(1, size.rows / 3);
    for (const MachineState::Gpu& gpu : state_.gpus) {
        if (lines.size() + 1 == most && state_.gpus.size() > most) {
            lines.push_back({fmt::format("and {} more", state_.gpus.size() - lines.size()), Style::Faint});
            break;
        }
        std::string text = fmt::format("GPU {:<2}{:<22} ", lines.size(), shortened(gpu.name, 22));
        for (std::int64_t part = 0; gpu.total > 0 && part < kBar; ++part)
            text += part * gpu.total < gpu.used * kBar ? "█" : "░";
        if (gpu.total > 0)
            text += fmt::format(" {:>10} of {}", formatBytes(gpu.used), formatBytes(gpu.total));
        if (gpu.busyPercent) text += fmt::format(" {:>3}% busy", *gpu.busyPercent);
        lines.push_back({text});
    }
    return lines;
}

std::string JobList::rowOf(const MachineState::Job& job, std::size_t columns) const {
    const ProcessInfo& process = job.process;
    std::int64_t busy = -1;
    for (const std::size_t gpu : job.gpus) busy = std::max(busy, state_.gpus[gpu].busyPercent.value_or(-1));
    const auto cpu = cpuPercent_.find(process.pid);
    std::string row = fmt::format(
        kJobRow, process.pid == chosen_ ? ">" : "", process.pid, shortened(process.user, 8),
        job.gpus.empty() ? "" : std::to_string(job.gpus[0]) + (job.gpus.size() > 1 ? "+" : ""),
        busy >= 0 ? fmt::format("{}%", busy) : "", process.gpuBytes ? formatBytes(*process.gpuBytes) : "",
        cpu != cpuPercent_.end() ? fmt::format("{:.0f}%", cpu->second) : "",
        formatBytes(process.residentBytes));
    if (job.isRank) row += process.rank ? fmt::format("  rank {}: ", *process.rank) : "  ";
    if (job.ranks > 0) row += formatCount(static_cast<std::int64_t>(job.ranks), "rank") + ": ";
    const std::string workers = job.workers > 0 ? fmt::format(" +{}", job.workers) : "";
    const std::size_t room = columns - std::min(columns, widthOf(row) + workers.size());
    return row + shortened(printable(withoutFolders(process.command)), std::max<std::size_t>(room, 3)) +
           workers;
}

Lines JobList::lines(Size size, const std::string& message) const {
    Lines lines{{" vramscope top · not attached to anything", Style::Bar}};
    std::ranges::move(gpuLines(size), std::back_inserter(lines));
    lines.emplace_back();
    lines.push_back(
        {fmt::format(kJobRow, "", "PID", "USER", "GPU", "BUSY", "GPU MEM", "CPU", "HOST MEM") + "COMMAND",
         Style::Heading});
    if (state_.jobs.empty())
        lines.push_back(
            {readAt_ ? "No PyTorch or CUDA job of yours is running. New ones will show here." : "Looking…"});

    Lines foot;
    for (std::size_t start = 0; start < message.size();) {
        const std::size_t end = std::min(message.size(), message.find('\n', start));
        for (std::string& part :
             wrapped(message.substr(start, end - start), std::max<std::size_t>(size.columns, 8), ""))
            foot.push_back({std::move(part), Style::Alarm});
        start = end + 1;
    }
    foot.push_back({" Up, Down choose · Enter attaches · q quits", Style::Bar});
    const std::size_t room =
        std::max<std::size_t>(1, size.rows - std::min(size.rows, lines.size() + foot.size()));
    const std::size_t first = chosenRow() / room * room;
    for (std::size_t row = first; row < std::min(state_.jobs.size(), first + room); ++row)
        lines.push_back(
            {rowOf(state_.jobs[row], size.columns), row == chosenRow() ? Style::Bar : Style::Plain});
    lines.resize(size.rows - std::min(size.rows, foot.size()));
    lines.insert(lines.end(), foot.begin(), foot.end());
    return lines;
}

} // namespace vramscope::cli::top
