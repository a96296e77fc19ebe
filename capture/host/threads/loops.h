#pragma once

#include <map>
#include <span>

#include "capture/host/threads/interpreter.h"
#include "core/store/tables/threads.h"

namespace vramscope {

/// Tells from a job's source whether a stack is inside a training loop. A job that hung before the attach
/// shows no step, and its stack alone looks like that of a server with no requests.
class LoopReader {
public:
    explicit LoopReader(pid_t pid) : pid_(pid) {}

    /// The surest of its frames' loops.
    LoopKind loopOf(std::span<const PythonFrame> frames);

private:
    LoopKind read(const PythonFrame& frame) const;

    pid_t pid_;
    std::map<std::pair<std::string, int>, LoopKind> known_;
};

/// The outermost `for` or `while` around a line, within its function, without comments. Empty if there is
/// none.
std::string loopAround(std::string_view source, int line);

} // namespace vramscope
