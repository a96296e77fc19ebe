#include "core/formats/io/read_ahead.h"

#include "core/base/pages.h"
#include "core/base/worker_pool.h"

namespace vramscope {
namespace {

class ReadAheadSource : public ByteSource {
public:
    explicit ReadAheadSource(Input& input) : input_(input) { fetch(); }

    std::size_t read(char* target, std::size_t size) override {
        if (rest_.empty() && next_.valid()) turnTo(next_.get());
        const std::size_t count = rest_.copy(target, size);
        rest_.remove_prefix(count);
        return count;
    }

    std::string_view lendAfter(std::string_view kept) override {
        if (!rest_.empty() || !next_.valid() || kept.size() > kRoomBefore) return {};
        const std::size_t count = next_.get();
        char* const start = bytesOf(spare_) - kept.size();
        kept.copy(start, kept.size()); // While its block is not yet being filled again.
        turnTo(count);
        return {start, kept.size() + std::exchange(rest_, {}).size()};
    }

private:
    /// Each block takes the start of a thread.
    static constexpr std::size_t kBufferBytes = 2 << 20;
    static constexpr std::size_t kRoomBefore = 4096, kBlockBytes = kBufferBytes - kRoomBefore;

    static char* bytesOf(const Pages& buffer) { return static_cast<char*>(buffer.data()) + kRoomBefore; }

    static Pages newBuffer() {
        Pages buffer;
        buffer.grow(kBufferBytes, false); // Most files fill little of it.
        return buffer;
    }

    void fetch() {
        next_ = reader_.run([this] { return input_.readFully(bytesOf(spare_), kBlockBytes); });
    }

    /// Makes the block that was fetched, of `count` bytes, the current one.
    void turnTo(std::size_t count) {
        std::swap(current_, spare_);
        rest_ = {bytesOf(current_), count};
        if (count == kBlockBytes) fetch();
    }

    Input& input_;
    Pages current_ = newBuffer(), spare_ = newBuffer();
    std::string_view rest_;
    std::future<std::size_t> next_;
    WorkerPool reader_{1}; // Last, so that it is waited for first.
};

} // namespace

std::unique_ptr<ByteSource> readAheadSource(Input& input) {
    return std::make_unique<ReadAheadSource>(input);
}

} // namespace vramscope
