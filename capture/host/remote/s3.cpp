#include "capture/host/remote/s3.h"

#include <filesystem>
#include <list>
#include <mutex>

#include "capture/host/process/child_process.h"
#include "core/base/text.h"
#include "core/formats/file_names.h"
#include "resources/embedded.h"

namespace vramscope::s3 {
namespace {

namespace fs = std::filesystem;

/// What goes before `cp FROM TO` or `sync FROM TO`.
std::vector<std::string> findClient() {
    if (runToEnd({"sh", "-c", "command -v aws"}).status == 0) return {"aws", "s3"};
    const char* chosen = std::getenv("VRAMSCOPE_PYTHON");
    const std::string python = chosen != nullptr ? chosen : "python3";
    const auto run = [&python](const char* source) {
        return runToEnd({"sh", "-c", R"("$0" -c "$1")", python, source});
    };
    // Any Python understands this. An old one would otherwise fail only once a recording is there to upload.
    constexpr int kTooOld = 39;
    const Outcome version =
        run("import sys; print('%d.%d' % sys.version_info[:2]); sys.exit(39 * (sys.version_info < (3, 9)))");
    if (version.status == kTooOld) {
        throw Error("S3 needs Python 3.9 or later for boto3, and " + python + " is " +
                    std::string(trimmed(version.output)) +
                    ". Set VRAMSCOPE_PYTHON to a newer one, or put the AWS command line on PATH.");
    }
    if (run("import boto3").status == 0) return {python, "-c", std::string(s3ClientScript())};
    throw Error("S3 needs a client. Put the AWS command line on PATH, or install boto3 for python3.");
}

const std::vector<std::string>& client() {
    static const std::vector<std::string> words = findClient();
    return words;
}

/// Returns what went wrong, or nothing.
std::string transfer(const std::vector<std::string>& arguments) {
    std::vector<std::string> words = client();
    words.insert(words.end(), arguments.begin(), arguments.end());
    // A job that is stopped with Ctrl-C should still leave its files.
    const Outcome outcome = runToEnd(words, isUrl(arguments[2]));
    if (outcome.status == 0) return {};
    const std::string_view errors = trimmed(outcome.errors);
    return errors.empty() ? "the client ended with status " + std::to_string(outcome.status)
                          : std::string(errors.substr(errors.rfind('\n') + 1));
}

class TemporaryFolder {
public:
    TemporaryFolder() : path_(fs::temp_directory_path() / "vramscope-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr)
            throw Error("Cannot make " + path_ + ": " + describeErrno(errno) + ". Set TMPDIR.");
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }
    fs::path path() const { return path_; }

private:
    std::string path_;
};

std::string download(std::string url) {
    static std::mutex mutex;
    static std::list<TemporaryFolder> folders;
    const std::lock_guard lock(mutex);
    requireClientFor(url);
    const bool isFolder = url.ends_with('/') || url.find('/', url.find("//") + 2) == std::string::npos;
    while (url.ends_with('/')) url.pop_back();
    const std::string name = url.substr(url.rfind('/') + 1);
    std::string path = folders.emplace_back().path() / (name == ".." || name == "." ? "s3" : name);
    const std::string problem = isFolder ? "" : transfer({"cp", url, path});
    if (!isFolder && problem.empty()) return path;

    // A job's folder also holds its checkpoints.
    std::vector<std::string> sync{"sync", url + "/", path, "--exclude", "*"};
    for (const std::string_view suffix : recordingSuffixes())
        sync.insert(sync.end(), {"--include", "*" + std::string(suffix)});
    const bool mayBeFolder = isFolder || contains(problem, "404");
    const std::string folderProblem = mayBeFolder ? transfer(sync) : problem;
    if (!folderProblem.empty()) throw Error("Cannot download " + url + ": " + folderProblem);
    if (findRecordings(path).empty()) throw Error(url + " is neither an object nor a folder of recordings.");
    return path;
}

} // namespace

void requireClientFor(const std::string& url) {
    const std::size_t bucket = url.find("//") + 2;
    if (bucket == url.size() || url[bucket] == '/')
        throw Error(url + " names no bucket. Write s3://BUCKET/KEY.");
    client();
}

void upload(const std::string& path, const std::string& url) {
    if (const std::string problem = transfer({"cp", fs::absolute(path), url}); !problem.empty())
        throw Error("Cannot upload to " + url + ": " + problem);
}

std::vector<std::string> localCopies(std::vector<std::string> paths) {
    for (std::string& path : paths) {
        if (isUrl(path)) path = download(path);
    }
    return paths;
}

} // namespace vramscope::s3
