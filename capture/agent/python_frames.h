// Reads the calling thread's own Python frames, without the GIL.
// They cannot change while the thread is in native code, and they keep their code objects alive.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vramscope::agent::python_frames {

/// A place in the job's code.
struct Position {
    const char* code;
    std::uintptr_t fingerprint; // Tells apart code objects that have used the same address.
    int instruction;

    bool operator==(const Position&) const = default;
};

struct Frame {
    Position position;
    const char* address;
};

struct Source {
    std::string file;
    std::string function;
    int line;
};

/// The interpreter's version, such as "3.12.4", or nothing if the job is not Python.
std::string version();
/// Turns reading on. Returns why it cannot be, or nothing.
std::string enable();
/// Turns reading off for good, for when the interpreter is about to free its threads' frames.
void disable();

/// Fills `frames`, innermost first.
void read(std::vector<Frame>& frames);
Source sourceOf(const Position& position);

/// The function's first parameter. Only for a frame that is executing a call, not one being torn down.
const void* firstArgument(const Frame& frame);
/// For a function `f(*args, ...)`: args[0].
const void* firstPackedArgument(const Frame& frame);
/// For a function `f(self, *args, **kwargs)`: a number that differs from call to call.
std::uint64_t callIdentity(const Frame& frame);
std::string_view classNameOf(const void* object);

} // namespace vramscope::agent::python_frames
