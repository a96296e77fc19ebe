#include "app/cli/capture/destination.h"

#include <filesystem>
#include <iostream>

#include "app/cli/terminal/console.h"
#include "capture/host/remote/s3.h"
#include "core/base/error.h"
#include "core/base/json.h"

namespace vramscope::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScheme = "s3://";

/// The working folder comes first, because a node's temporary folder is often wiped when the job ends.
std::string makeStagingFolder() {
    std::error_code ignored;
    for (const fs::path& parent : {fs::current_path(ignored), fs::temp_directory_path(ignored)}) {
        if (std::string path = parent / "vramscope-upload-XXXXXX"; mkdtemp(path.data()) != nullptr)
            return path + "/";
    }
    throw Error("Cannot make a folder for the files to upload, here or in TMPDIR: " + describeErrno(errno) +
                ".");
}

void removeEmptyFolders(const fs::path& folder) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
        if (entry.is_directory(error)) removeEmptyFolders(entry.path());
    }
    rmdir(folder.c_str());
}

} // namespace

Destination::Destination(std::string target, bool printsJson)
    : localPath_(std::move(target)), printsJson_(printsJson) {
    if (!s3::isUrl(localPath_)) return;
    s3::requireClientFor(localPath_);
    std::string key = localPath_.substr(kScheme.size());
    if (key.find('/') == std::string::npos) key += '/';
    if (("/" + key + "/").find("/../") != std::string::npos)
        throw Error(localPath_ + " must not have \"..\" in it.");
    staging_ = makeStagingFolder();
    localPath_ = staging_ + key;
    std::error_code ignored;
    fs::create_directories(fs::path(localPath_).parent_path(), ignored);
}

void Destination::announce(const std::string& name, const std::string& remark) const {
    if (printsJson_) printEvent("wrote", name);
    inform("wrote " + name + remark);
}

void Destination::deliver(const std::string& path, const std::string& remark) {
    if (!isRemote()) return announce(path, remark);
    uploads_.run([this, path, remark] { upload(path, remark); });
}

void Destination::upload(const std::string& path, const std::string& remark) {
    const std::string url = std::string(kScheme) + path.substr(staging_.size());
    try {
        // Each failure takes the client's retries, which would hold up the job's end.
        if (isFinishing_ && lastFailed_) throw Error("Did not try to upload to " + url + ".");
        s3::upload(path, url);
        lastFailed_ = false;
        unlink(path.c_str());
        announce(url, remark);
    } catch (const std::exception& error) {
        lastFailed_ = anyFailed_ = true;
        say(failureText(error) + ("\nThe file is kept at " + path));
        if (printsJson_) printEvent("wrote", path);
    }
}

bool Destination::finish() {
    isFinishing_ = true;
    uploads_.finish();
    if (isRemote()) removeEmptyFolders(staging_);
    return !anyFailed_;
}

void printEvent(const char* event, const std::string& path) {
    Json line{{"event", event}};
    if (!path.empty()) line["path"] = path;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    std::cout << dumpJson(line) << std::endl;
    std::cout.clear(); // Whoever was reading may have died, which is no failure of ours.
}

} // namespace vramscope::cli
