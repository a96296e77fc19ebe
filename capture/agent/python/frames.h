// Reads the calling thread's own Python frames, without the GIL.
// They cannot change while the thread is in native code, and they keep their code objects alive.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "capture/protocol/packed_notice.h"

namespace vramscope::agent::python_frames {

inline constexpr std::size_t kMaxFrames = 512;

/// A place in the job's code.
struct Position {
    const char* code;
    std::uintptr_t fingerprint; // Tells apart code objects that have used the same address.
    int instruction;

    bool operator==(const Position&) const = default;
};

struct Source {
    std::string file;
    std::string function;
    int line;
};

/// The innermost frame, and how far it has got.
struct Top {
    const char* frame = nullptr;
    std::uintptr_t code = 0, instruction = 0;

    bool operator==(const Top&) const = default;
};

/// A frame as it was at one look, in the form that is quickest to check again.
struct Seen {
    Top top;
    std::uintptr_t fingerprint = 0;

    bool isAt(const Seen& other) const {
        return top.code == other.top.code && top.instruction == other.top.instruction &&
               fingerprint == other.fingerprint;
    }
};

/// Addresses and facts of a function `f(self, *args, **kwargs)` that is running.
struct Expectation {
    std::uintptr_t code, callersCode, filename, firstArgument;
    Source source;
};

/// The interpreter's version, such as "3.12.4", or nothing if the job is not Python.
std::string version();
/// Why the interpreter's frames cannot be read, as far as its version tells, or nothing.
protocol::PackedNotice whyUnsupported();
/// Turns reading on if the calling thread's frames are as expected. It follows no pointer unchecked.
bool enableIfItSees(const Expectation& expected);
bool isEnabled();
/// A newer Python's frames are read as those of the newest known version, and nothing is written to its
/// objects.
bool isNewerThanKnown();
/// Turns reading off for good, for when the interpreter is about to free its threads' frames.
void disable();

/// The calling thread's state in the interpreter. Null if it has none, and while reading is off.
const char* threadState();
/// Of the calling thread's state, which may be null.
Top topOf(const char* thread);
/// Gives the frames from `top` outwards, as many as fit. Each is only the interpreter's own address.
std::size_t list(const char* top, std::span<const char*, kMaxFrames> frames);
/// `frame`, or else the first one outwards that runs the job's code. Null if there is none.
const char* ownFrom(const char* frame);
const char* callerOf(const char* frame);
Seen see(const char* frame);
/// `stack` is outermost first, and its last address must be that of a frame now. Gives how many of the
/// outermost are where they were, or nothing if that frame's callers have other addresses.
std::optional<std::size_t> countUnmoved(std::span<const Seen> stack);
Position positionOf(const char* frame);
Source sourceOf(const Position& position);
/// Of a str, as UTF-8.
std::string textOf(std::uintptr_t string);
/// The interpreter's place in python_layout::kLayouts. Only while reading is on.
std::size_t layoutIndex();

/// The function's first parameter. Only for a frame that is executing a call, not one being torn down.
const void* firstArgument(const char* frame);
/// For a function `f(*args, ...)`: args[0].
const void* firstPackedArgument(const char* frame);
/// For a function `f(self, *args, **kwargs)`: a number that differs from call to call.
std::uint64_t callIdentity(const char* frame);
const char* classNameOf(const void* object);

} // namespace vramscope::agent::python_frames
