#include "core/formats/opener.h"

#include <fmt/core.h>

#include "core/base/notice_codes.h"
#include "core/base/text.h"
#include "core/formats/foreign.h"
#include "core/formats/io/archive.h"
#include "core/formats/join/join.h"

namespace vramscope {
namespace {

std::string knownFormats() {
    std::vector<std::string> plurals;
    for (const Importer& importer : importers()) plurals.emplace_back(importer.plural);
    plurals.back().insert(0, "and ");
    return joined(plurals, ", ");
}

} // namespace

void naming(const std::string& name, const std::function<void()>& work) {
    try {
        work();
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

void Opener::setFormat(const Importer& importer) {
    Metadata& metadata = builder_.metadata();
    metadata.format = metadata.sourceFormat = importer.format;
    metadata.source = importer.traits;
}

Opener::Drafted Opener::runImporter(Unwrapped& file, Reading& reading) {
    const std::string& start = file.start();
    if (startsArchive(start))
        throw ForeignFile(
            "is an archive among other files. Open it by itself, after unpacking any archive that it is in");
    if (const auto kind = recogniseForeign(start)) throw ForeignFile(*kind);
    std::string finding = describeUnknown(start);
    if (const Importer* importer = importerFor(start)) {
        try {
            setFormat(*importer);
            return {importer, importer->read(reading)};
        } catch (const ForeignFile& foreign) {
            // A trainer's log can start like JSON.
            if (reading.input.position() > kSniffedBytes) throw;
            finding = foreign.what();
        }
    }
    if (const Importer* searcher = importerFor(start, Claim::AnyText, Claim::AnyText);
        searcher != nullptr && options_.readsLogs) {
        try {
            reading.repairs = {};
            reading.unread = {};
            setFormat(*searcher);
            return {searcher, searcher->read(reading)};
        } catch (const ForeignFile&) { // The first finding says more.
        }
    }
    throw ForeignFile(finding);
}

void Opener::read(Unwrapped& file, const std::string& name, bool isOnDisk) {
    json::Repairs repairs;
    Unread unread;
    Reading reading{.input = file.input(),
                    .builder = builder_,
                    .repairs = repairs,
                    .unread = unread,
                    .progress = progress_,
                    .plainPath = isOnDisk && !file.isPacked() ? name : "",
                    .isPacked = file.isPacked(),
                    .keepsUserMetadata = options_.keepsUserMetadata,
                    .name = name};
    try {
        drafts_.push_back(runImporter(file, reading));
        if (!reading.hasReadByPath) file.finish(unread);
    } catch (const Unreadable&) {
        file.faults().refuseIfDamaged();
        throw;
    }
    if (const auto& draft = drafts_.back().draft; draft && processes_.empty())
        processes_ = draft->processes();

    std::vector<Notice> notices = repairs.notices();
    if (const auto damage = file.faults().notice()) notices.push_back(*damage);
    if (file.holdsMore()) notices.push_back({"page_holds_more"});
    Metadata& metadata = builder_.metadata();
    metadata.isCutShort |=
        repairs.count(json::Repair::CutShort) > 0 || file.faults().damage == PackingFaults::CutShort;
    // A saved recording has the notices of the file that it was made from.
    const auto addTopic = [&metadata](std::string topic, std::vector<Notice> said) {
        while (metadata.notices.contains(topic)) topic += " 2";
        metadata.setNotice(topic, std::move(said));
    };
    addTopic("file", std::move(notices));
    addTopic("unread", unread.notices());
}

bool Opener::canJoin() const {
    const auto partOf = [this](std::size_t place) { return drafts_[place].importer->traits.part; };
    return processes_.empty() && partOf(drafts_.size() - 1) != SourceTraits::Part::Whole &&
           (drafts_.size() == 1 || partOf(0) != partOf(1));
}

RecordingPtr Opener::finish(const std::string& name) {
    if (drafts_.size() == 2) {
        if (drafts_[0].importer->traits.part == SourceTraits::Part::Timeline)
            std::swap(drafts_[0], drafts_[1]);
        join(*drafts_[0].draft, *drafts_[1].draft, builder_, progress_);
        setFormat(*drafts_[1].importer);
    } else if (drafts_[0].draft) {
        drafts_[0].draft->finish(builder_, progress_);
    }
    drafts_.clear();
    return publish(builder_, name);
}

RecordingPtr Opener::finishProcess(std::size_t place, const std::string& name, Progress& progress) {
    RecordingBuilder builder;
    builder.metadata() = builder_.metadata();
    drafts_[0].draft->finishProcess(place, builder_.store().current(), builder, progress);
    return publish(builder, name);
}

RecordingPtr Opener::publish(RecordingBuilder& builder, const std::string& name) const {
    Metadata& metadata = builder.metadata();
    if (metadata.format != kNativeFormat) metadata.sourceName = validUtf8(name);
    if (!options_.keepsUserMetadata) metadata.userMetadata.clear();
    return builder.store().snapshot();
}

} // namespace vramscope
