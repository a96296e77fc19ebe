#include "core/folder/folder.h"

#include <set>

#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/base/worker_pool.h"
#include "core/formats/file_names.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/rank_files.h"
#include "core/present/words/notices.h"

namespace vramscope {
namespace {

namespace fs = std::filesystem;

/// Memory is bounded by this many recordings.
constexpr unsigned kMostAtOnce = 4;

/// `file` has the facts of the file on disk.
Folder::File fileOfPart(Folder::File file, const Part& part, const Folder::Describe& describe) {
    file.path = part.path;
    file.problem = part.problem;
    file.isForeign = part.isForeign;
    if (!part.recording) return file;
    const Recording& recording = *part.recording;
    file.summary = summariseRank(recording);
    file.summary->paths = {file.path};
    file.summary->rank = recording.metadata.rank.value_or(0);
    file.hasRank = recording.metadata.rank.has_value();
    file.isSnapshot = recording.metadata.joinablePart() == SourceTraits::Part::AllocatorHistory;
    file.isCutShort = recording.metadata.isCutShort;
    if (auto standing = standingOf(recording))
        file.standing = std::make_shared<Standing>(std::move(*standing));
    file.warnings = warningsOf(recording);
    if (describe) file.description = describe(file.path, recording);
    return file;
}

/// Gives one for each of the file's processes. Logs and archives are passed over, since a job's folder may
/// hold many that are large.
std::vector<Folder::File> readInFolder(Folder::File file, OpenOptions options, Progress& progress,
                                       const Folder::Describe& describe) {
    std::vector<Folder::File> parts;
    options.readsLogs = false;
    try {
        openParts(file.path, options, progress,
                  {.visit = [&](const Part& part) { parts.push_back(fileOfPart(file, part, describe)); },
                   .opensArchives = false});
        return parts;
    } catch (const Error& error) {
        const auto* foreign = dynamic_cast<const ForeignFile*>(&error);
        file.isForeign = foreign != nullptr && !file.path.ends_with(".vrs") &&
                         (file.size > 0 || !parseRankFileName(fs::path(file.path).filename()).rank);
        file.problem = file.isForeign ? foreign->finding() : error.what();
    } catch (const std::bad_alloc& error) {
        file.problem = file.path + ": " + failureText(error);
    }
    return {file};
}

/// A recording counts, and not the exports beside it. While gzip or zstd works, its input and its output lie
/// side by side, and the one that is whole counts.
bool isSpareTwin(const Folder::File& file, const std::map<std::string_view, const Folder::File*>& readable) {
    for (const std::string_view suffix : {"_trace.json.gz", "_memory_snapshot.pickle", ".json.gz"}) {
        if (file.path.ends_with(suffix) &&
            readable.contains(file.path.substr(0, file.path.size() - suffix.size()) + ".vrs"))
            return true;
    }
    return std::ranges::any_of(std::array<std::string, 2>{".gz", ".zst"}, [&](const std::string& suffix) {
        const bool isPacked = file.path.ends_with(suffix);
        const auto twin = readable.find(isPacked ? file.path.substr(0, file.path.size() - suffix.size())
                                                 : file.path + suffix);
        return twin != readable.end() &&
               (file.isCutShort != twin->second->isCutShort ? file.isCutShort : isPacked);
    });
}

} // namespace

bool Folder::refresh(const OpenOptions& options, Progress& progress, const Describe& describe) {
    std::vector<std::vector<File>> files; // For each on disk, its parts.
    std::vector<std::size_t> unread;
    auto known = files_.begin();
    for (std::string& path : findRecordings(path_)) {
        std::error_code error;
        const File file{path, path, fs::file_size(path, error), fs::last_write_time(path, error)};
        std::vector<File>& parts = files.emplace_back();
        for (; known != files_.end() && known->source <= path; ++known) {
            if (known->source == path && known->size == file.size && known->modified == file.modified)
                parts.push_back(*known);
        }
        if (!parts.empty()) continue;
        unread.push_back(files.size() - 1);
        parts.push_back(file);
    }
    progress.begin("Reading", unread.size());
    WorkerPool pool(std::min(usableCores(), kMostAtOnce));
    std::vector<std::future<void>> readings;
    for (const std::size_t index : unread) {
        readings.push_back(pool.run([&, index] {
            Progress own(&progress);
            own.advance(0); // Once cancelled, it opens no more files.
            files[index] = readInFolder(files[index][0], options, own, describe);
            progress.advance(1);
        }));
    }
    for (std::future<void>& reading : readings) reading.get();
    const std::size_t before = std::exchange(files_, {}).size();
    for (std::vector<File>& parts : files) std::ranges::move(parts, std::back_inserter(files_));
    return !unread.empty() || files_.size() != before;
}

void Folder::add(const Part& part, const Describe& describe) {
    files_.push_back(fileOfPart({.source = path_}, part, describe));
}

void Folder::sort() {
    std::ranges::stable_sort(files_, {}, &File::path);
}

bool Folder::isDirectory() const {
    std::error_code ignored;
    return fs::is_directory(path_, ignored);
}

std::vector<std::string> Folder::problems() const {
    std::vector<std::string> problems;
    for (const File& file : files_) {
        if (!file.problem.empty() && !file.isForeign) problems.push_back(file.problem);
        if (file.isCutShort) problems.push_back(file.path + " is cut short, or still being written.");
    }
    return problems;
}

std::vector<std::vector<const Standing*>> Folder::standings() const {
    // Machines' clocks differ, and a rank's recorder may be late.
    constexpr Duration kClockSlack = 60 * kSecond;
    std::map<std::int64_t, fs::path> folderOfDump;
    bool areSeveralJobs = false;
    for (const File& file : files_) {
        const fs::path folder = fs::path(file.path).parent_path();
        if (file.standing && file.standing->isDump)
            areSeveralJobs |= folderOfDump.try_emplace(file.standing->rank, folder).first->second != folder;
    }
    const auto worthOf = [](const Standing& rank) {
        return std::tuple(rank.log || !rank.threads.empty(), rank.isDump ? 0 : rank.unixTime, rank.quiet);
    };
    std::map<std::pair<bool, fs::path>, std::map<std::int64_t, const Standing*>> jobs;
    for (const File& file : files_) {
        if (!file.standing) continue;
        const bool isDump = file.standing->isDump;
        const Standing*& known = jobs[{
            isDump, isDump && areSeveralJobs ? fs::path(file.path).parent_path() : ""}][file.standing->rank];
        if (known == nullptr || worthOf(*known) < worthOf(*file.standing)) known = file.standing.get();
    }
    std::vector<std::vector<const Standing*>> result;
    for (const auto& [key, ranks] : jobs) {
        std::int64_t stallStart = 0;
        for (const auto& [number, rank] : ranks) {
            if (rank->isStalled) stallStart = std::max(stallStart, rank->unixTime - rank->waited);
        }
        std::vector<const Standing*>& job = result.emplace_back();
        for (const auto& [number, rank] : ranks) {
            if (rank->isDump || rank->unixTime >= stallStart - (rank->quiet >= kSecond ? kClockSlack : 0))
                job.push_back(rank);
        }
    }
    return result;
}

std::vector<Iteration> Folder::iterations() const {
    std::map<std::string_view, const File*> readable;
    for (const File& file : files_) {
        if (file.summary) readable[file.path] = &file;
    }
    struct Key {
        std::optional<std::int64_t> number;
        bool isAtExit;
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
        RankFileName name = parseRankFileName(fs::path(path).lexically_relative(path_));
        if (name.series.empty() && file->source == path_) name.series = fs::path(path_).filename();
        RankSummary summary = *file->summary;
        if (!file->hasRank)
            summary.rank =
                name.rank ? *name.rank : workers.try_emplace(name.worker, workers.size()).first->second;
        if (!file->hasRank && !name.rank) summary.worker = fs::path(name.worker).filename();
        for (Key key{name.iteration, name.iteration && name.isAtExit,
                     name.isAtStall   ? "stall"
                     : name.iteration ? ""
                                      : name.series,
                     0};
             ; ++key.round) {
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
        Iteration& iteration =
            iterations.emplace_back(Iteration{key.number, key.series, key.isAtExit, key.round});
        for (auto& [rank, entry] : ranks) iteration.ranks.push_back(std::move(entry.summary));
    }
    return iterations;
}

} // namespace vramscope
