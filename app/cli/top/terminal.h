#pragma once

#include <chrono>

#include "app/cli/top/screen.h"

namespace vramscope::cli::top {

/// Any other key is its character.
enum Key : int { kNoKey = -1, kEnter = '\n', kEscape = 27, kUp = 1000, kDown, kPageUp, kPageDown };

/// The whole terminal, for as long as this lives. It is put back as it was, also on a signal that kills us.
class Terminal {
public:
    /// Whether standard input and output are a terminal.
    static bool isThere();

    /// Throws Error.
    Terminal();
    ~Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    static Size size();
    void show(const Lines& lines) const;
    /// A resize ends the wait too.
    static int waitForKey(std::chrono::milliseconds limit);
    /// Whether the other end has gone, as when an ssh connection breaks.
    static bool hasHungUp();

private:
    bool isUtf8_ = false;
};

} // namespace vramscope::cli::top
