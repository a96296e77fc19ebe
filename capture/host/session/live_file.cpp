#include "capture/host/session/live_file.h"

#include <sys/stat.h>

#include <numeric>

#include "core/base/error.h"
#include "core/ingest/tally_pace.h"

namespace vramscope {

LiveFile::LiveFile(const std::string& path, std::optional<OutputFile::Time> sparesSince)
    : file_(path, sparesSince),
      archive_(file_.reader() ? std::make_shared<vrs::FileArchive>(file_.reader(), path)
                              : vrs::FileArchive::withOwnCopy()),
      writer_(file_, nullptr, archive_.get()),
      path_(path) {}

void LiveFile::append(const Recording& recording, bool isReading) {
    // What was written before a crash or a kill must show the hang or the OOM that led to it.
    const std::size_t urgent =
        std::accumulate(recording.memory.begin(), recording.memory.end(),
                        recording.censuses.size() + recording.threadDumps.size(),
                        [](std::size_t sum, const auto& entry) { return sum + entry.second.ooms.size(); });
    if (std::exchange(urgentRows_, urgent) == urgent && recording.isSampled() && !isReading &&
        recording.range.end < nextWrite_)
        return;
    nextWrite_ = recording.range.end + tallyPeriodAt(recording.range.end);
    write(recording, false);
}

void LiveFile::close(const Recording& recording) {
    write(recording, true);
}

void LiveFile::write(const Recording& recording, bool isLast) {
    if (!problem().empty()) return;
    std::string problem;
    try {
        if (struct stat status{};
            fstat(file_.reader().get(), &status) == 0 && std::cmp_not_equal(status.st_size, file_.size())) {
            isOurs_ = false;
            throw Error(file_.path() + " was cut short or overwritten during the capture.");
        }
        isLast ? writer_.finish(recording) : writer_.append(recording);
        file_.publish();
        if (isLast && !file_.isInPlace())
            throw Error(file_.path() + " was removed or replaced during the capture.");
    } catch (const std::exception& error) {
        problem = failureText(error);
    }
    const std::lock_guard lock(mutex_);
    bytes_ = file_.size();
    path_ = file_.path();
    problem_ = problem;
}

void LiveFile::moveTo(const std::string& path) {
    const std::lock_guard lock(mutex_);
    try {
        file_.moveTo(path);
        path_ = file_.path();
    } catch (const Error&) { // The file keeps its old name, and is still whole.
    }
}

bool LiveFile::ownsPath() const {
    const std::lock_guard lock(mutex_);
    return isOurs_ && file_.isInPlace();
}

std::string LiveFile::path() const {
    const std::lock_guard lock(mutex_);
    return path_;
}

std::size_t LiveFile::bytes() const {
    const std::lock_guard lock(mutex_);
    return bytes_;
}

std::string LiveFile::problem() const {
    const std::lock_guard lock(mutex_);
    return problem_;
}

} // namespace vramscope
