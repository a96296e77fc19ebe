#include "core/report/folder.h"

#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "core/analysis/overview.h"
#include "core/base/text.h"
#include "core/formats/rank_files.h"
#include "core/formats/unreadable.h"

namespace vramscope {
namespace {

namespace fs = std::filesystem;

/// Memory is bounded by this many recordings.
constexpr unsigned kMostAtOnce = 4;

void read(Folder::File& file, const OpenOptions& options, Progress& progress,
          const Folder::Describe& describe) {
    try {
        const RecordingPtr recording = openRecording({file.path}, options, progress);
        file.summary = summariseRank(*recording);
        file.summary->paths = {file.path};
        file.summary->rank = recording->metadata.rank.value_or(0);
        file.hasRank = recording->metadata.rank.has_value();
        file.isSnapshot = recording->metadata.format == "snapshot";
        file.isCutShort = contains(recording->noticeOn("file"), "cut short");
        file.warnings = warningsOf(*recording);
        if (describe) file.description = describe(file.path, *recording);
    } catch (const Error& error) {
        file.problem = error.what();
        file.isForeign = dynamic_cast<const ForeignFile*>(&error) != nullptr &&
                         !file.path.ends_with(".vrs") &&
                         (file.size > 0 || !parseRankFileName(fs::path(file.path).filename()).rank);
    }
}

/// A recording counts, and not the exports beside it. While gzip works, its input and its output lie side by
/// side, and the one that is whole counts.
bool isSpareTwin(const Folder::File& file, const std::map<std::string_view, const Folder::File*>& readable) {
    for (const std::string_view suffix : {"_trace.json.gz", "_memory_snapshot.pickle", ".json.gz"}) {
        if (file.path.ends_with(suffix) &&
            readable.contains(file.path.substr(0, file.path.size() - suffix.size()) + ".vrs"))
            return true;
    }
    const bool isPacked = file.path.ends_with(".gz");
    const auto twin = readable.find(isPacked ? file.path.substr(0, file.path.size() - 3) : file.path + ".gz");
    return twin != readable.end() &&
           (file.isCutShort != twin->second->isCutShort ? file.isCutShort : isPacked);
}

} // namespace

bool Folder::refresh(const OpenOptions& options, Progress& progress, const Describe& describe) {
    std::vector<File> files;
    std::vector<std::size_t> unread;
    auto known = files_.begin();
    for (std::string& path : findRecordings(path_)) {
        std::error_code error;
        File file{path, fs::file_size(path, error), fs::last_write_time(path, error)};
        while (known != files_.end() && known->path < path) ++known;
        const bool isSame = known != files_.end() && known->path == path && known->size == file.size &&
                            known->modified == file.modified;
        if (!isSame) unread.push_back(files.size());
        files.push_back(isSame ? *known : file);
    }
    progress.begin("Reading", unread.size());
    std::atomic<std::size_t> next = 0;

    const auto work = [&] {
        for (std::size_t i = next++; i < unread.size(); i = next++) {
            Progress own(&progress);
            read(files[unread[i]], options, own, describe);
            progress.advance(1);
        }
    };
    std::vector<std::future<void>> workers;
    for (unsigned i = 0;
         i < std::clamp(std::thread::hardware_concurrency(), 1U, kMostAtOnce) && i < unread.size(); ++i)
        workers.push_back(std::async(std::launch::async, work));
    for (std::future<void>& worker : workers) worker.get();
    const bool hasChanged = !unread.empty() || files.size() != files_.size();
    files_ = std::move(files);
    return hasChanged;
}

std::vector<std::string> Folder::problems() const {
    std::vector<std::string> problems;
    for (const File& file : files_) {
        if (!file.problem.empty() && !file.isForeign) problems.push_back(file.problem);
        if (file.isCutShort) problems.push_back(file.path + " is cut short, or still being written.");
    }
    return problems;
}

std::vector<Iteration> Folder::iterations() const {
    std::map<std::string_view, const File*> readable;
    for (const File& file : files_) {
        if (file.summary) readable[file.path] = &file;
    }
    struct Key {
        std::optional<std::int64_t> number;
        std::string series;
        std::size_t round; // Of a series whose files have only times, or of two files for one place.
        auto operator<=>(const Key&) const = default;
    };
    struct Entry {
        RankSummary summary;
        bool isSnapshot; // Its first file is one.
    };
    std::map<Key, std::map<std::int64_t, Entry>> groups; // Each by rank.
    std::map<std::string, std::int64_t> workers;
    for (const auto& [path, file] : readable) {
        if (isSpareTwin(*file, readable)) continue;
        const RankFileName name = parseRankFileName(fs::path(path).lexically_relative(path_));
        RankSummary summary = *file->summary;
        if (!file->hasRank)
            summary.rank =
                name.rank ? *name.rank : workers.try_emplace(name.worker, workers.size()).first->second;
        if (!file->hasRank && !name.rank) summary.worker = fs::path(name.worker).filename();
        for (Key key{name.iteration, name.iteration ? name.isAtExit ? "at its exit" : "" : name.series, 0};;
             ++key.round) {
            const auto [entry, isNew] =
                groups[key].try_emplace(summary.rank, Entry{summary, file->isSnapshot});
            auto& [other, isSnapshot] = entry->second;
            if (isNew) break;
            if (isSnapshot == file->isSnapshot || other.paths.size() > 1) continue;
            other.add(summary, file->isSnapshot);
            break;
        }
    }
    std::vector<Iteration> iterations;
    for (auto& [key, ranks] : groups) {
        std::vector<std::string> words;
        if (key.number) words.push_back("iteration " + std::to_string(*key.number));
        if (!key.series.empty()) words.push_back(key.series);
        if (key.round > 0 || words.empty()) words.push_back("recording " + std::to_string(key.round + 1));
        Iteration& iteration = iterations.emplace_back(Iteration{joined(words, ", "), key.number});
        for (auto& [rank, entry] : ranks) iteration.ranks.push_back(std::move(entry.summary));
    }
    return iterations;
}

} // namespace vramscope
