#pragma once

#include <atomic>

#include "core/base/worker_pool.h"
#include "core/store/recording.h"

namespace vramscope::cli {

/// Where output goes: a path, or S3 by way of a local folder. Any thread may use it.
class Destination {
public:
    /// Throws Error if it is in S3 and there is no client.
    explicit Destination(std::string target, bool printsJson = false);
    Destination(const Destination&) = delete;
    ~Destination() { finish(); }

    /// Where to write what is meant for the target.
    const std::string& localPath() const { return localPath_; }
    bool isRemote() const { return !staging_.empty(); }
    /// Says that a file at or beside or below localPath() is whole, or first uploads it. `remark` follows its
    /// name.
    void deliver(const std::string& path, const std::string& remark = {});
    /// Waits for the uploads. False if one failed; its file is then still here.
    bool finish();

private:
    void announce(const std::string& name, const std::string& remark) const;
    void upload(const std::string& path, const std::string& remark);

    std::string localPath_;
    std::string staging_; // Stands for "s3://".
    bool printsJson_;
    std::atomic<bool> isFinishing_ = false, lastFailed_ = false, anyFailed_ = false;
    WorkerPool uploads_{2, WorkerPool::Priority::Low};
};

/// For `--json`: one line on standard output.
void printEvent(const char* event, const std::string& path = {});

} // namespace vramscope::cli
