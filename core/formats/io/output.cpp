#include "core/formats/io/output.h"

#include <zlib.h>

#include <array>

namespace vramscope {

Output::Output(const std::string& path) : file_(path) {
    if (!path.ends_with(".gz")) return;
    gzip_ = std::make_unique<z_stream>();
    if (deflateInit2(gzip_.get(), 3, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
}

Output::~Output() {
    if (gzip_) deflateEnd(gzip_.get());
}

void Output::flush(bool isLast) {
    if (gzip_) {
        std::array<char, 1 << 16> packed{};
        gzip_->next_in = reinterpret_cast<Bytef*>(buffer_.data());
        gzip_->avail_in = static_cast<uInt>(buffer_.size());
        do {
            gzip_->next_out = reinterpret_cast<Bytef*>(packed.data());
            gzip_->avail_out = packed.size();
            deflate(gzip_.get(), isLast ? Z_FINISH : Z_NO_FLUSH);
            file_.write({packed.data(), packed.size() - gzip_->avail_out});
        } while (gzip_->avail_out == 0);
    } else {
        file_.write(buffer_);
    }
    buffer_.clear();
}

void Output::finish() {
    flush(true);
    file_.publish();
}

} // namespace vramscope
