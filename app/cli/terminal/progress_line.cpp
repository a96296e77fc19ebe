#include "app/cli/terminal/progress_line.h"

#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <iostream>

#include "core/base/text.h"

namespace vramscope::cli {
namespace {

std::atomic<Progress*> current = nullptr;

/// A second signal ends the program at once.
void cancelOn(int signal, struct sigaction& previous) {
    struct sigaction action {};
    action.sa_handler = [](int) {
        if (Progress* progress = current) progress->cancel();
    };
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    sigaction(signal, nullptr, &previous);
    if (previous.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
}

} // namespace

ProgressLine::ProgressLine(std::string subject) : subject_(std::move(subject)) {
    current = &progress_;
    cancelOn(SIGINT, onInterrupt_);
    cancelOn(SIGTERM, onTerminate_);
    if (isatty(STDERR_FILENO) != 0)
        painter_ = std::jthread([this](const std::stop_token& stop) { draw(stop); });
}

ProgressLine::~ProgressLine() {
    sigaction(SIGINT, &onInterrupt_, nullptr);
    sigaction(SIGTERM, &onTerminate_, nullptr);
    current = nullptr;
}

void ProgressLine::draw(const std::stop_token& stop) const {
    using namespace std::chrono_literals;
    constexpr const char* kClearLine = "\r\x1B[K";
    const std::string name =
        validUtf8(printable(std::filesystem::path(subject_).filename().string().substr(0, 40)));
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    bool hasDrawn = false;
    while (
        !sleeper.wait_for(lock, stop, hasDrawn ? 100ms : 400ms, [&stop] { return stop.stop_requested(); })) {
        const int percent = progress_.percent();
        std::cerr << kClearLine + (progress_.label() + (" " + name)) +
                         (percent < 0 ? "…" : ": " + std::to_string(percent) + "%") + " (Ctrl-C cancels)";
        hasDrawn = true;
    }
    if (hasDrawn) std::cerr << kClearLine;
}

} // namespace vramscope::cli
