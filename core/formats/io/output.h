#pragma once

#include <memory>

#include "core/base/file.h"

struct z_stream_s;

namespace vramscope {

/// A buffered file that is gzipped if its name ends in ".gz". It appears whole, at finish(), or not at all.
class Output {
public:
    explicit Output(const std::string& path);
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output();

    Output& operator<<(std::string_view bytes) {
        buffer_ += bytes;
        if (buffer_.size() >= kBufferBytes) flush(false);
        return *this;
    }
    void finish();

private:
    static constexpr std::size_t kBufferBytes = 256 << 10;

    void flush(bool isLast);

    OutputFile file_;
    std::string buffer_;
    std::unique_ptr<z_stream_s> gzip_;
};

} // namespace vramscope
