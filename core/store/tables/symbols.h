// The tables that give names to events.
#pragma once

#include "core/store/schema/schema.h"

namespace vramscope {

using StringId = Id<std::string>;
using StackId = Id<struct StackNode>;
using ModuleId = Id<struct Module>;
using TrackId = Id<struct Track>;

/// One frame. A stack is its innermost node, and `parent` leads outwards.
struct StackNode {
    StackId parent;
    StringId file, function;
    std::int32_t line = 0;

    static constexpr TableInfo kTable{"frames", "STCK", "stack frame"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Link>("parent", row.parent), field<Role::Need>("file", row.file),
              field<Role::Need>("function", row.function), field<Role::Plain>("line", row.line));
    }
};

/// The job's own line that a compiler made some lines of a generated file from. It holds up to the file's
/// next row.
struct LineOrigin {
    StringId file;
    std::int32_t firstLine = 0;
    StackId stack;

    static constexpr TableInfo kTable{"line_origins", "ORIG", "origin of a line"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Need>("file", row.file), field<Role::Plain>("first_line", row.firstLine),
              field<Role::Link>("stack", row.stack));
    }
};

/// What is known about a module. A later row for the same module replaces an earlier one.
struct Module {
    ModuleId id;
    StringId className;
    StringId path;          // As named_modules() spells it: empty for a root, none if unknown.
    StringId rootClassName; // Tells apart the same path in two models.

    static constexpr TableInfo kTable{"modules", "MODS", "module name"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Key>("id", row.id), field<Role::Need>("class", row.className),
              field<Role::Need>("path", row.path), field<Role::Need>("root_class", row.rootClassName));
    }
};

enum class TrackKind : std::uint8_t { Ranges, Modules, Operators, Stream, Runtime, Python, Nvtx, Count };
constexpr EnumNames<TrackKind> namesOf(TrackKind) {
    return {"ranges", "modules", "operators", "stream", "runtime", "python", "nvtx"};
}

/// The name that marks the tracks of a process's first thread. It is stored in .vrs files.
inline constexpr const char* kMainThreadName = "main";

struct Track {
    TrackKind kind = TrackKind::Operators;
    StringId name;
    MemorySpace space;       // A stream's device. Of a thread, only the process counts.
    std::int64_t number = 0; // The thread or stream.

    /// The same for all tracks of one thread.
    std::pair<int, std::int64_t> thread() const { return {space.process, number}; }

    static constexpr TableInfo kTable{"tracks", "TRKS", "track name"};
    static void columns(auto& row, auto&& visit) {
        visit(field<Role::Plain>("kind", row.kind), field<Role::Need>("name", row.name),
              field<Role::Plain>("space", row.space), field<Role::Plain>("number", row.number));
    }
};

} // namespace vramscope
