#include "core/folder/contents.h"

#include <fmt/core.h>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/io/unreadable.h"
#include "core/ingest/merge.h"
#include "core/present/compare/ranks.h"

namespace vramscope {
namespace {

using Recordings = std::map<std::string, RecordingPtr>; // By path.
/// Reads a file's parts into the request's `visit`.
using PartSource = std::function<void(const PartRequest&)>;

RecordingPtr withNotice(RecordingPtr recording, const char* topic, std::vector<Notice> notices) {
    if (notices.empty()) return recording;
    auto copy = std::make_shared<Recording>(*recording);
    copy->metadata.setNotice(topic, std::move(notices));
    return copy;
}

/// What a file held besides the recordings that were opened.
std::vector<Notice> noticesOfRest(const Folder& folder) {
    constexpr std::size_t kMostNamed = 5;
    std::vector<const Folder::File*> rest;
    for (const Folder::File& file : folder.files()) {
        if (!file.problem.empty()) rest.push_back(&file);
    }
    std::ranges::stable_sort(rest, {}, &Folder::File::isForeign);
    std::vector<Notice> notices;
    for (std::size_t i = 0; i < std::min(rest.size(), kMostNamed); ++i)
        notices.push_back({"member_left_out", {rest[i]->problem}});
    if (rest.size() > kMostNamed)
        notices.push_back({"more_members_left_out", {static_cast<std::int64_t>(rest.size() - kMostNamed)}});
    return notices;
}

[[noreturn]] void refuseForLackOfRecordings(const Folder& folder) {
    const std::vector<Folder::File>& files = folder.files();
    if (files.empty()) throw Error("Cannot open " + folder.path() + ": that file has no such part.");
    if (const auto damaged = std::ranges::find(files, false, &Folder::File::isForeign);
        damaged != files.end())
        throw Error(damaged->problem);
    throw ForeignFile(
        fmt::format("{} holds no recordings, snapshots or traces. {}", folder.path(), files[0].problem));
}

/// `kept`, if it is there, gets every recording.
Contents contentsOf(const std::string& name, const PartSource& source, const Folder::Describe& describe,
                    Recordings* kept) {
    auto folder = std::make_shared<Folder>(name);
    Part first; // It is not summarised unless another follows.
    std::size_t recordings = 0;
    bool isDamaged = false;
    source({.visit = [&](Part part) {
        if (part.recording && kept != nullptr) (*kept)[part.path] = part.recording;
        isDamaged |= !part.recording && !part.isForeign;
        if (part.recording && ++recordings == 1 && !part.hasSiblings) {
            first = std::move(part);
            return;
        }
        if (part.recording && first.recording) folder->add(std::exchange(first, {}), describe);
        folder->add(part, describe);
    }});
    if (recordings == 0) refuseForLackOfRecordings(*folder);
    if (recordings == 1 && !isDamaged)
        return {withNotice(first.recording, "members", noticesOfRest(*folder))};
    if (first.recording) folder->add(first, describe);
    folder->sort();
    return {.folder = folder};
}

RecordingPtr merged(const std::vector<RankSummary>& ranks, const Recordings& recordings,
                    const OpenOptions& options, Progress& progress) {
    std::vector<std::pair<std::string, RecordingPtr>> parts;
    for (const RankSummary& rank : ranks) {
        if (rank.paths.size() > 1) {
            parts.emplace_back(nameOf(rank), openJoined(rank.paths, options, progress));
        } else if (const auto found = recordings.find(rank.paths[0]); found != recordings.end()) {
            parts.emplace_back(nameOf(rank), found->second);
        } else {
            throw Error("Cannot open " + rank.paths[0] + ": its file has changed. Open that again.");
        }
    }
    return parts.size() == 1 ? parts[0].second : mergeRanks(parts);
}

RecordingPtr asOneRecording(const std::string& name, const PartSource& source, const OpenOptions& options,
                            Progress& progress) {
    Recordings recordings;
    const Contents contents = contentsOf(name, source, {}, &recordings);
    if (contents.recording) return contents.recording;
    const Iteration latest = contents.folder->iterations().back();
    std::int64_t leftOut = std::ssize(recordings);
    for (const RankSummary& rank : latest.ranks) leftOut -= std::ssize(rank.paths);
    std::vector<Notice> notices = noticesOfRest(*contents.folder);
    if (leftOut > 0) notices.push_back({"other_iterations", {nameOf(latest), leftOut}});
    return withNotice(merged(latest.ranks, recordings, options, progress), "members", std::move(notices));
}

PartSource partsOfFile(const std::string& path, const OpenOptions& options, Progress& progress) {
    return [&](const PartRequest& request) { openParts(path, options, progress, request); };
}

} // namespace

Contents openContents(const std::vector<std::string>& paths, const OpenOptions& options, Progress& progress,
                      const Folder::Describe& describe) {
    if (paths.size() != 1) return {openJoined(paths, options, progress)};
    if (auto folder = std::make_shared<Folder>(paths[0]); folder->isDirectory()) {
        folder->refresh(options, progress, describe);
        return {.folder = folder};
    }
    return contentsOf(nameOfPath(paths[0]), partsOfFile(paths[0], options, progress), describe, nullptr);
}

RecordingPtr openRecording(const std::vector<std::string>& paths, const OpenOptions& options,
                           Progress& progress) {
    if (paths.size() != 1) return openJoined(paths, options, progress);
    return asOneRecording(nameOfPath(paths[0]), partsOfFile(paths[0], options, progress), options, progress);
}

RecordingPtr openRecording(const std::string& path) {
    Progress progress;
    return openRecording({path}, {}, progress);
}

RecordingPtr readRecording(std::string_view bytes, const std::string& name) {
    Progress progress;
    return asOneRecording(
        name, [&](const PartRequest& request) { readParts(bytes, name, request); }, {}, progress);
}

RecordingPtr openRanks(const std::vector<RankSummary>& ranks, const OpenOptions& options,
                       Progress& progress) {
    // An archive is read once, however many of its members are wanted.
    std::map<std::string, std::vector<std::string>> wanted;
    for (const RankSummary& rank : ranks) {
        if (rank.paths.size() == 1) wanted[fileOfPath(rank.paths[0])].push_back(rank.paths[0]);
    }
    Recordings recordings;
    const auto keep = [&recordings](Part part) {
        if (!part.recording) throw Error(part.problem);
        recordings[part.path] = std::move(part.recording);
    };
    for (const auto& [file, paths] : wanted) openParts(file, options, progress, {keep, paths});
    return merged(ranks, recordings, options, progress);
}

} // namespace vramscope
