#include "core/formats/open.h"

#include <fmt/core.h>

#include <filesystem>

#include "core/base/text.h"
#include "core/base/worker_pool.h"
#include "core/formats/file_names.h"
#include "core/formats/io/archive.h"
#include "core/formats/io/limits.h"
#include "core/formats/io/sources.h"
#include "core/formats/opener.h"

namespace vramscope {
namespace {

std::string titleOfPath(const std::string& path) {
    return std::filesystem::path(path).filename();
}

bool leadsInto(std::string_view path, std::string_view outer) {
    return path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '/');
}

/// What macOS adds to the archives that it makes.
bool isArchiverLitter(std::string_view name) {
    return name.starts_with("__MACOSX/") || fileNameOf(name).starts_with("._") || name.ends_with(".DS_Store");
}

class PartReader {
public:
    PartReader(const OpenOptions& options, Progress& progress, const PartRequest& request)
        : options_(options), progress_(progress), request_(request) {}

    void run(std::unique_ptr<ByteSource> source, const std::string& name, bool isOnDisk) {
        naming(name, [&] {
            Unwrapped file(std::move(source));
            if (request_.opensArchives && startsArchive(file.start())) return readArchive(file, name);
            readFile(file, name, isOnDisk, options_, request_.visit);
        });
    }

private:
    using Visit = std::function<void(Part)>;

    bool wants(const std::string& path) const {
        return request_.only.empty() || std::ranges::any_of(request_.only, [&](const std::string& wanted) {
                   return leadsInto(wanted, path) || leadsInto(path, wanted);
               });
    }

    void readFile(Unwrapped& file, const std::string& path, bool isOnDisk, const OpenOptions& options,
                  const Visit& visit) {
        auto opener = std::make_unique<Opener>(options, progress_);
        opener->read(file, path, isOnDisk);
        if (!opener->processes().empty()) return finishProcesses(*opener, path, visit);
        RecordingPtr recording = opener->finish(titleOfPath(path));
        opener.reset();
        if (request_.only.empty() || std::ranges::any_of(request_.only, [&](const std::string& wanted) {
                return leadsInto(path, wanted);
            }))
            visit({path, std::move(recording)});
    }

    /// While one is visited, the next ones are made.
    void finishProcesses(Opener& opener, const std::string& file, const Visit& visit) {
        constexpr unsigned kMostAhead = 4;
        const unsigned ahead = std::min(usableCores(), kMostAhead);
        const std::vector<std::string>& names = opener.processes();
        progress_.begin("Analysing", names.size());
        std::deque<std::future<Part>> waiting;
        WorkerPool pool(ahead);
        for (std::size_t place = 0; place < names.size() || !waiting.empty();) {
            if (place == names.size() || waiting.size() == ahead) {
                visit(waiting.front().get());
                waiting.pop_front();
                progress_.advance(1);
            } else if (const std::string path = file + "/" + names[place++]; wants(path)) {
                waiting.push_back(pool.run([&, path, index = place - 1] {
                    Progress own(&progress_);
                    return Part{.path = path,
                                .recording =
                                    opener.finishProcess(index, titleOfPath(file) + ", " + names[index], own),
                                .hasSiblings = request_.only.empty()};
                }));
            }
        }
    }

    /// A fault of the member becomes a part. Returns false after one that ends the archive.
    bool readMember(ArchiveReader& archive, Unwrapped& outer, const std::string& path, bool mustBeDump,
                    bool readsLogs, const Visit& visit) {
        try {
            naming(path, [&] {
                Unwrapped member(archive.content(), outer.input());
                if (mustBeDump && !startsDump(member.start())) return others_.add(path);
                readFile(member, path, false, {options_.keepsUserMetadata, readsLogs}, visit);
            });
        } catch (const ForeignFile& foreign) {
            visit({.path = path, .problem = foreign.finding(), .isForeign = true});
        } catch (const Error& error) {
            visit({.path = path, .problem = error.what()});
        }
        return !archive.isBroken();
    }

    void readArchive(Unwrapped& file, const std::string& name) {
        ArchiveReader archive(file.input());
        std::size_t tried = 0, members = 0;
        std::vector<Part> ofFirst; // A lone file is opened whatever its name, and so may be a log.
        const auto release = [&](bool isAlone) {
            for (Part& part : std::exchange(ofFirst, {})) {
                const Metadata* metadata = part.recording ? &part.recording->metadata : nullptr;
                if (isAlone || (metadata != nullptr && metadata->source.isCollectiveLog)) {
                    request_.visit(std::move(part));
                } else {
                    others_.add(part.path);
                }
            }
        };
        try {
            while (const auto member = archive.next()) {
                const std::string path = name + "/" + member->name;
                if (isArchiverLitter(member->name) || !wants(path)) continue;
                release(false);
                const bool isNamed =
                    isNamedLikeRecording(path) || std::ranges::count(request_.only, path) > 0;
                const bool isFirst = members++ == 0;
                if (member->isLink || !(isNamed || isFirst || isNamedLikeDump(path))) {
                    others_.add(member->isLink ? path + " (a link)" : path);
                    continue;
                }
                limits::checkCount(tried += isNamed ? 1 : 0, limits::kMembers, "recordings");
                if (member->isEncrypted) throw Unreadable("is encrypted. Unpack it first.");
                const Visit keep = [&ofFirst](Part part) { ofFirst.push_back(std::move(part)); };
                const bool readsLogs = isFirst && (!isNamedLikeRecording(path) || !request_.only.empty());
                if (!readMember(archive, file, path, !isNamed && !isFirst, readsLogs,
                                isNamed || !isFirst ? request_.visit : keep))
                    return release(true);
            }
            file.input().skipRest(); // Packed data keeps its checksum at the end.
            file.faults().refuseIfDamaged();
        } catch (const Unreadable& fault) {
            if (members == 0) throw;
            request_.visit({.path = name, .problem = name + " " + fault.what()});
        }
        if (members == 0 && request_.only.empty()) throw ForeignFile("is an archive with no files in it");
        release(members == 1);
        if (others_.count > 0)
            request_.visit({.path = name, .problem = others_.text(name), .isForeign = true});
    }

    /// The members that are not tried, of which a data set has millions.
    struct Others {
        static constexpr std::size_t kMostNamed = 3;

        void add(const std::string& path) {
            if (++count <= std::int64_t{kMostNamed}) names.push_back(titleOfPath(path));
        }
        std::string text(const std::string& archive) const {
            return fmt::format("{} has {} not taken for a recording: {}{}.", archive,
                               formatCount(count, "file"), joined(names, ", "),
                               count > std::ssize(names) ? " and others" : "");
        }

        std::int64_t count = 0;
        std::vector<std::string> names;
    };

    OpenOptions options_;
    Progress& progress_;
    const PartRequest& request_;
    Others others_;
};

/// Reads a file, or a member of an archive.
void readInto(Opener& opener, const std::string& path, Progress& progress) {
    const std::string outer = fileOfPath(path);
    auto source = fileSource(outer, progress);
    naming(nameOfPath(path), [&] {
        Unwrapped file(std::move(source));
        if (outer == path || !startsArchive(file.start()))
            return opener.read(file, nameOfPath(outer), outer != kStandardInput);
        ArchiveReader archive(file.input());
        while (const auto member = archive.next()) {
            if (outer + "/" + member->name != path) continue;
            Unwrapped content(archive.content(), file.input());
            return opener.read(content, path, false);
        }
        throw Unreadable("is not in that archive.");
    });
}

} // namespace

std::string fileOfPath(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code ignored;
    fs::path outer = path;
    while (outer.has_relative_path() && !fs::exists(outer, ignored)) outer = outer.parent_path();
    return fs::is_regular_file(outer, ignored) ? outer.native() : path;
}

std::string nameOfPath(const std::string& path) {
    return path == kStandardInput ? "standard input" : path;
}

void openParts(const std::string& path, const OpenOptions& options, Progress& progress, PartRequest request) {
    const std::string file = fileOfPath(path);
    if (file != path)
        request.only = {file + std::filesystem::path(path.substr(file.size())).lexically_normal().native()};
    PartReader(options, progress, request)
        .run(fileSource(file, progress), nameOfPath(file), file != kStandardInput);
}

void readParts(std::string_view bytes, const std::string& name, const PartRequest& request) {
    Progress progress;
    PartReader({}, progress, request).run(memorySource(bytes), name, false);
}

RecordingPtr openJoined(const std::vector<std::string>& paths, const OpenOptions& options,
                        Progress& progress) {
    const std::string names = joined(paths, " and ");
    const std::string refusal =
        "Cannot open " + names + " together. Only one snapshot and one trace of the same run can be joined.";
    if (paths.size() != 2) throw Error(refusal);
    Opener opener(options, progress);
    for (const std::string& path : paths) {
        readInto(opener, path, progress);
        if (!opener.canJoin()) throw Error(refusal);
    }
    RecordingPtr recording;
    naming(names, [&] { recording = opener.finish(titleOfPath(paths[0]) + " + " + titleOfPath(paths[1])); });
    return recording;
}

} // namespace vramscope
