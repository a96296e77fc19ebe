#pragma once

#include <filesystem>

#include "core/base/error.h"
#include "core/base/file.h"

namespace vramscope::cli {

/// A capture pages its events through its file, so it has one even when none is wanted.
class ScratchFolder {
public:
    ScratchFolder() {
        std::error_code ignored;
        path_ = std::filesystem::temp_directory_path(ignored) / "vramscope-XXXXXX";
        if (mkdtemp(path_.data()) == nullptr)
            throw Error("Cannot make a temporary folder: " + describeErrno(errno) + ". Set TMPDIR.");
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::string path() const { return path_ + "/"; }

private:
    std::string path_;
};

} // namespace vramscope::cli
