#include "core/formats/open.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/join/join.h"
#include "core/formats/unwrap.h"

namespace vramscope {
namespace {

std::string knownFormats() {
    std::vector<std::string> plurals;
    for (const Importer& importer : importers()) plurals.emplace_back(importer.plural);
    plurals.back().insert(0, "and ");
    return joined(plurals, ", ");
}

/// Runs `work`, and starts the text of what it throws with `name`.
template <class Work>
auto naming(const std::string& name, const Work& work) {
    try {
        return work();
    } catch (const ForeignFile& problem) {
        throw ForeignFile(fmt::format("{} {}.", name, problem.what()),
                          fmt::format("vramscope opens {}.", knownFormats()));
    } catch (const Unreadable& problem) {
        throw Error(name + " " + problem.what());
    } catch (const InvalidRow& problem) {
        throw Error(name + " is damaged: " + problem.what() + ". Make it again.");
    } catch (const std::bad_alloc&) {
        throw Error(name + " needs more memory than is free. " + kMemoryAdvice);
    }
}

/// PyTorch names a flight recorder's dump by a prefix of the user's and the rank, with no suffix.
bool isUnmarkedDump(const std::filesystem::directory_entry& file) {
    const std::string name = file.path().filename();
    if (std::error_code ignored; withoutNumber(name) == name || !file.is_regular_file(ignored)) return false;
    std::string start(kSniffedBytes, '\0');
    start.resize(std::ifstream(file.path()).read(start.data(), std::ssize(start)).gcount());
    const Importer* importer = importerFor(start);
    return importer != nullptr && importer->traits.isCollectiveLog;
}

class Opener {
public:
    Opener(const OpenOptions& options, Progress& progress) : options_(options), progress_(progress) {}

    RecordingPtr open(std::unique_ptr<ByteSource> source, const std::string& name, bool isPath) {
        naming(name, [&] {
            Unwrapped file(std::move(source));
            if (const auto draft = read(file, name, isPath)) draft->finish(builder_, progress_);
        });
        return publish(std::filesystem::path(name).filename());
    }

    RecordingPtr join(const std::vector<std::string>& paths) {
        using Part = SourceTraits::Part;
        const std::string names = joined(paths, " and ");
        const auto refuse = [&] {
            throw Error("Cannot open " + names +
                        " together. Only one snapshot and one trace of the same run can be joined.");
        };
        if (paths.size() != 2) refuse();
        std::map<Part, std::pair<const Importer*, std::unique_ptr<Draft>>> parts;
        for (const std::string& path : paths) {
            auto source = fileSource(path, progress_);
            naming(path, [&] {
                Unwrapped file(std::move(source));
                const Part part = file.importer().traits.part;
                if (part == Part::Whole || parts.contains(part)) refuse();
                parts[part] = {&file.importer(), read(file, path, true)};
            });
        }
        naming(names, [&] {
            vramscope::join(*parts[Part::AllocatorHistory].second, *parts[Part::Timeline].second, builder_,
                            progress_);
        });
        setFormat(*parts[Part::Timeline].first);
        return publish(std::filesystem::path(paths[0]).filename().string() + " + " +
                       std::filesystem::path(paths[1]).filename().string());
    }

private:
    void setFormat(const Importer& importer) {
        Metadata& metadata = builder_.metadata();
        metadata.format = metadata.sourceFormat = importer.format;
        metadata.source = importer.traits;
    }

    RecordingPtr publish(const std::string& name) {
        Metadata& metadata = builder_.metadata();
        if (metadata.format != kNativeFormat) metadata.sourceName = validUtf8(name);
        if (!options_.keepsUserMetadata) metadata.userMetadata.clear();
        return builder_.store().snapshot();
    }

    std::unique_ptr<Draft> read(Unwrapped& file, const std::string& name, bool isPath) {
        json::Repairs repairs;
        Reading reading{file.input(),
                        builder_,
                        repairs,
                        isPath && !file.isPacked() ? name : "",
                        file.isPacked(),
                        options_.keepsUserMetadata,
                        name};
        std::unique_ptr<Draft> draft;
        setFormat(file.importer());
        try {
            draft = file.importer().read(reading);
            file.finish();
        } catch (const Unreadable&) {
            file.damage().refuseIfAny();
            throw;
        }
        std::vector<Notice> notices = repairs.notices();
        if (const auto damage = file.damage().notice()) notices.push_back(*damage);
        if (file.holdsMore()) notices.push_back({"page_holds_more"});
        Metadata& metadata = builder_.metadata();
        metadata.isCutShort |=
            repairs.count(json::Repair::CutShort) > 0 || file.damage().kind == GzipDamage::CutShort;
        if (!notices.empty())
            metadata.setNotice(metadata.notices.contains("file") ? "file 2" : "file", std::move(notices));
        return draft;
    }

    OpenOptions options_;
    Progress& progress_;
    RecordingBuilder builder_;
};

} // namespace

RecordingPtr openRecording(const std::vector<std::string>& paths, const OpenOptions& options,
                           Progress& progress) {
    Opener opener(options, progress);
    if (paths.size() != 1) return opener.join(paths);
    return opener.open(fileSource(paths[0], progress), paths[0], true);
}

RecordingPtr openRecording(const std::string& path) {
    Progress progress;
    return openRecording({path}, {}, progress);
}

RecordingPtr readRecording(std::string_view bytes, const std::string& name) {
    Progress progress;
    Opener opener({}, progress);
    return opener.open(memorySource(bytes), name, false);
}

std::vector<std::string_view> recordingSuffixes() {
    std::set<std::string_view> suffixes{".gz"};
    for (const Importer& importer : importers())
        suffixes.insert(importer.suffixes.begin(), importer.suffixes.end());
    return {suffixes.begin(), suffixes.end()};
}

std::vector<std::string> findRecordings(const std::string& folder) {
    const std::vector<std::string_view> suffixes = recordingSuffixes();
    namespace fs = std::filesystem;
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
         entry != fs::recursive_directory_iterator(); entry.increment(error)) {
        const std::string suffix = entry->path().extension();
        if (std::ranges::count(suffixes, suffix) > 0 ? !entry->is_directory(error) : isUnmarkedDump(*entry))
            paths.push_back(entry->path());
    }
    std::sort(paths.begin(), paths.end());
    return paths;
}

} // namespace vramscope
