#include "core/formats/io/read_ahead.h"

#include "core/base/worker_pool.h"

namespace vramscope {
namespace {

class ReadAheadSource : public ByteSource {
public:
    explicit ReadAheadSource(Input& input) : input_(input) { fetch(); }

    std::size_t read(char* target, std::size_t size) override {
        if (rest_.empty() && next_.valid()) {
            const std::size_t count = next_.get();
            std::swap(current_, spare_);
            rest_ = {current_.data(), count};
            if (count == kBlockBytes) fetch();
        }
        const std::size_t count = rest_.copy(target, size);
        rest_.remove_prefix(count);
        return count;
    }

private:
    static constexpr std::size_t kBlockBytes = 1 << 20;

    void fetch() {
        spare_.resize(kBlockBytes);
        next_ = reader_.run([this] { return input_.readFully(spare_.data(), spare_.size()); });
    }

    Input& input_;
    std::string current_, spare_;
    std::string_view rest_;
    std::future<std::size_t> next_;
    WorkerPool reader_{1}; // Last, so that it is waited for first.
};

} // namespace

std::unique_ptr<ByteSource> readAheadSource(Input& input) {
    return std::make_unique<ReadAheadSource>(input);
}

} // namespace vramscope
