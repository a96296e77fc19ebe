#include "core/formats/open.h"

#include <filesystem>
#include <variant>

#include "core/base/text.h"
#include "core/formats/bytes/read_ahead.h"
#include "core/formats/join.h"
#include "core/formats/limits.h"
#include "core/formats/logs/graph_csv.h"
#include "core/formats/logs/memory_timeline.h"
#include "core/formats/logs/memory_tracker.h"
#include "core/formats/recognise.h"
#include "core/formats/snapshot/decoder.h"
#include "core/formats/snapshot/import.h"
#include "core/formats/trace/import.h"
#include "core/formats/trace/reader.h"
#include "core/formats/vrs/reader.h"

namespace vramscope {
namespace {

/// Snapshots and traces wait to be imported, since each may be joined with the other. The rest are imported
/// at once.
using Content = std::variant<std::monostate, snapshot::Snapshot, trace::Trace>;

/// Runs `work`, and starts the text of what it throws with `name`.
template <class Work>
auto naming(const std::string& name, const Work& work) {
    try {
        return work();
    } catch (const ForeignFile& problem) {
        throw ForeignFile(
            name + " " + problem.what() +
            ". vramscope opens PyTorch's memory snapshots, torch.profiler traces, memory timelines, "
            "MemoryTracker and DeepSpeed logs, and its own .vrs files.");
    } catch (const Unreadable& problem) {
        throw Error(name + " " + problem.what());
    } catch (const InvalidRow& problem) {
        throw Error(name + " is damaged: " + problem.what() + ". Make it again.");
    } catch (const std::bad_alloc&) {
        throw Error(name +
                    " needs more memory than is free. Close other programs, or open it on a larger machine.");
    }
}

class Opener {
public:
    Opener(const OpenOptions& options, Progress& progress) : options_(options), progress_(progress) {}

    Content readFile(const std::string& path) {
        path_ = path;
        return read(fileSource(path, progress_), path);
    }

    Content read(std::unique_ptr<ByteSource> source, const std::string& name) {
        Unwrapped file = naming(name, [&] { return Unwrapped(std::move(source)); });
        return naming(name, [&] { return read(file); });
    }

    RecordingPtr finish(Content content, const std::string& name) {
        naming(name, [&] {
            if (auto* snapshot = std::get_if<snapshot::Snapshot>(&content))
                snapshot::import(*snapshot, builder_, progress_);
            if (auto* trace = std::get_if<trace::Trace>(&content)) trace::import(*trace, builder_, progress_);
        });
        return publish(std::filesystem::path(name).filename());
    }

    RecordingPtr join(const std::vector<std::string>& paths) {
        const std::string names = joined(paths, " and ");
        const auto refuse = [&] {
            throw Error("Cannot open " + names +
                        " together. Only one snapshot and one trace of the same run can be joined.");
        };
        if (paths.size() != 2) refuse();
        Content first = readFile(paths[0]);
        if (first.index() == 0) refuse();
        mustWait_ = true;
        Content second = readFile(paths[1]);
        if (second.index() == 0 || second.index() == first.index()) refuse();
        if (first.index() > second.index()) std::swap(first, second);
        naming(names, [&] {
            vramscope::join(std::get<snapshot::Snapshot>(first), std::get<trace::Trace>(second), builder_,
                            progress_);
        });
        setFormat("trace");
        return publish(std::filesystem::path(paths[0]).filename().string() + " + " +
                       std::filesystem::path(paths[1]).filename().string());
    }

private:
    void setFormat(const char* format) {
        builder_.metadata().format = builder_.metadata().sourceFormat = format;
    }

    RecordingPtr publish(const std::string& name) {
        Metadata& metadata = builder_.metadata();
        if (metadata.format != kNativeFormat) metadata.sourceName = validUtf8(name);
        if (!options_.keepsUserMetadata) metadata.userMetadata.clear();
        return builder_.store().snapshot();
    }

    Content read(Unwrapped& file) {
        json::Repairs repairs;
        Content content;
        if (file.startsWithText()) repairs.add(json::Repair::StrayText);
        try {
            content = readContent(file, repairs);
            file.finish();
        } catch (const Unreadable&) {
            if (file.damage().empty()) throw;
            refuseDamaged(file.damage());
        }
        std::vector<std::string> sentences;
        if (const std::string text = repairs.describe(); !text.empty()) sentences.push_back(text);
        if (!file.damage().empty())
            sentences.push_back("The file may be incomplete or wrong: " + file.damage() + ".");
        if (file.holdsMore())
            sentences.emplace_back(
                "The page holds more snapshots than the first, which is the one that was read.");
        std::map<std::string, std::string>& notices = builder_.metadata().notices;
        if (!sentences.empty())
            notices[notices.contains("file") ? "file 2" : "file"] = joined(sentences, " ");
        return content;
    }

    Content readContent(Unwrapped& file, json::Repairs& repairs) {
        Input& input = file.input();
        if (file.kind() == FileKind::Pickle) {
            if (!file.isPacked()) return readPickle(input);
            Input unpacked(readAheadSource(input));
            return readPickle(unpacked);
        }
        if (file.kind() == FileKind::Trace) {
            setFormat("trace");
            return trace::read(input, {options_.keepsUserMetadata}, builder_, repairs);
        }
        if (mustWait_) return {};
        if (file.kind() == FileKind::Native) {
            vrs::read(input, builder_.store(), file.isPacked() ? "" : path_);
        } else if (file.kind() == FileKind::MemoryTimeline) {
            setFormat("memory_timeline");
            input.skip(1);
            logs::importMemoryTimeline(input.readAll(limits::kWholeFileBytes), builder_, repairs);
        } else {
            setFormat("graph_csv");
            logs::importGraphCsv(input.readAll(limits::kWholeFileBytes), builder_);
        }
        return {};
    }

    Content readPickle(Input& input) {
        snapshot::Decoder decoder(builder_.symbols());
        const pickle::Value root = pickle::parse(input, decoder.document(), decoder);
        const pickle::Document& document = decoder.document();
        if (decoder.isSnapshot(root)) {
            setFormat("snapshot");
            return decoder.finish(root, input.position());
        }
        if (!logs::isMemoryTracker(document, root)) {
            const bool isCheckpoint =
                document.at(root, "state_dict") || document.at(root, "model_state_dict");
            throw ForeignFile(isCheckpoint ? "seems to be a model checkpoint"
                                           : "seems to be a pickle of other data, with no \"segments\"");
        }
        setFormat("memory_tracker");
        if (!mustWait_) logs::importMemoryTracker(document, root, builder_);
        return {};
    }

    OpenOptions options_;
    Progress& progress_;
    RecordingBuilder builder_;
    std::string path_;      // Of the file being read, if it is one.
    bool mustWait_ = false; // The builder already holds part of another file.
};

} // namespace

RecordingPtr openRecording(const std::vector<std::string>& paths, const OpenOptions& options,
                           Progress& progress) {
    Opener opener(options, progress);
    if (paths.size() != 1) return opener.join(paths);
    return opener.finish(opener.readFile(paths[0]), paths[0]);
}

RecordingPtr openRecording(const std::string& path) {
    Progress progress;
    return openRecording({path}, {}, progress);
}

RecordingPtr readRecording(std::string_view bytes, const std::string& name) {
    Progress progress;
    Opener opener({}, progress);
    return opener.finish(opener.read(memorySource(bytes), name), name);
}

std::vector<std::string> findRecordings(const std::string& folder) {
    namespace fs = std::filesystem;
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
         entry != fs::recursive_directory_iterator(); entry.increment(error)) {
        const std::string suffix = entry->path().extension();
        if (std::find(kRecordingSuffixes.begin(), kRecordingSuffixes.end(), suffix) !=
                kRecordingSuffixes.end() &&
            !entry->is_directory(error))
            paths.push_back(entry->path());
    }
    std::sort(paths.begin(), paths.end());
    return paths;
}

} // namespace vramscope
