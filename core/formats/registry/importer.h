// A format that vramscope opens is an Importer, which the format's own source file registers. Nothing else
// names it.
#pragma once

#include <memory>

#include "core/base/progress.h"
#include "core/formats/io/input.h"
#include "core/formats/json/repairs.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

/// What an importer reads from and writes to.
struct Reading {
    Input& input; // With gzip, UTF-16 and a web page around it taken off. At its first byte.
    RecordingBuilder& builder;
    json::Repairs& repairs;
    /// Empty unless `input` is that file's own bytes, which can be read again.
    std::string plainPath;
    bool isPacked = false;
    bool keepsUserMetadata = false;
    std::string name; // The path that it was opened by.
};

/// A file that has been read but is not yet rows, because it may be joined with another.
class Draft {
public:
    virtual ~Draft() = default;
    virtual void finish(RecordingBuilder& builder, Progress& progress) = 0;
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

/// How sure an importer is of a file. The surest reads it.
enum class Claim { No, Perhaps, Likely, Certain };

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
/// Null if none takes it.
const Importer* importerFor(std::string_view start);
/// The defaults for a format that we do not know.
SourceTraits traitsOfFormat(std::string_view format);

} // namespace vramscope
