// A format that vramscope opens is an Importer, which the format's own source file registers. Nothing else
// names it.
#pragma once

#include <memory>

#include "core/base/progress.h"
#include "core/formats/io/input.h"
#include "core/formats/io/unread.h"
#include "core/formats/json/repairs.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

/// What an importer reads from and writes to.
struct Reading {
    Input& input; // With any packing, UTF-16 or web page around it taken off. At its first byte.
    RecordingBuilder& builder;
    json::Repairs& repairs;
    Unread& unread; // What the importer leaves of the input is added afterwards.
    Progress& progress;
    /// Empty unless `input` is that file's own bytes, which can be read again.
    std::string plainPath;
    bool isPacked = false;
    bool keepsUserMetadata = false;
    std::string name; // The path that it was opened by.
    /// Set by an importer that read `plainPath` in place of `input`.
    bool hasReadByPath = false;
};

/// A file that has been read but is not yet rows, because it may be joined with another.
class Draft {
public:
    virtual ~Draft() = default;
    virtual void finish(RecordingBuilder& builder, Progress& progress) = 0;

    /// For a file of several processes, each of which becomes a recording: their names. Otherwise empty.
    virtual std::vector<std::string> processes() { return {}; }
    /// In place of finish(), and perhaps for several at once. `file` is what the importer wrote to, and
    /// `builder` starts with its metadata.
    virtual void finishProcess(std::size_t /*place*/, const Recording& /*file*/,
                               RecordingBuilder& /*builder*/, Progress& /*progress*/) {}
};

/// A draft of any type that has a function `import(content, builder, progress)` in its namespace.
template <class Content>
class DraftOf : public Draft {
public:
    explicit DraftOf(Content read) : content(std::move(read)) {}
    void finish(RecordingBuilder& builder, Progress& progress) override {
        import(content, builder, progress);
    }

    Content content;
};

/// How sure an importer is of a file. The surest reads it. One that searches any text comes last, and is also
/// tried where another finds at once that the file is not its own.
enum class Claim { No, AnyText, Perhaps, Likely, Certain };

struct Importer {
    const char* format;                     // In JSON and in .vrs files.
    const char* plural;                     // "torch.profiler traces"
    std::vector<std::string_view> suffixes; // By which its files are found in a folder.
    SourceTraits traits;
    /// Sees the first kSniffedBytes, or all of a shorter file.
    Claim (*sniff)(std::string_view start);
    /// Null if the rows are already in the builder. Throws Unreadable, or ForeignFile if it is not of this
    /// format after all.
    std::unique_ptr<Draft> (*read)(Reading& reading);
};

inline constexpr std::size_t kSniffedBytes = 8192;

/// Defined as a constant beside the importer's functions.
struct RegisteredImporter {
    explicit RegisteredImporter(Importer importer);
};

/// In order of their formats' names.
const std::vector<Importer>& importers();
/// The surest whose claim is between the two. Null if there is none.
const Importer* importerFor(std::string_view start, Claim least = Claim::Perhaps,
                            Claim most = Claim::Certain);
/// The defaults for a format that we do not know.
SourceTraits traitsOfFormat(std::string_view format);

} // namespace vramscope
