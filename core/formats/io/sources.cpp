#include "core/formats/io/sources.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "core/base/file.h"
#include "core/formats/io/unreadable.h"

namespace vramscope {
namespace {

class FileSource : public ByteSource {
public:
    FileSource(const std::string& path, Progress& progress)
        : fd_(path == kStandardInput ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                     : open(path.c_str(), O_RDONLY | O_CLOEXEC)),
          progress_(progress) {
        struct stat facts {};
        if (!fd_ || fstat(fd_.get(), &facts) != 0)
            throw Error("Cannot open " + path + ": " + describeErrno(errno) +
                        ". Check the path and its permissions.");
        if (S_ISDIR(facts.st_mode)) throw Error(path + " is a folder. Name one of the recordings in it.");
        progress_.begin("Reading", facts.st_size);
        if (S_ISREG(facts.st_mode)) size_ = facts.st_size;
    }

    std::optional<std::uint64_t> size() const override { return size_; }

    std::size_t read(char* target, std::size_t size) override {
        for (;;) {
            const ssize_t count = ::read(fd_.get(), target, size);
            if (count < 0 && errno != EINTR)
                throw Unreadable("cannot be read: " + describeErrno(errno) + ".");
            progress_.advance(std::max<ssize_t>(0, count));
            if (count >= 0) return count;
        }
    }

private:
    UniqueFd fd_;
    Progress& progress_;
    std::optional<std::uint64_t> size_;
};

class MemorySource : public ByteSource {
public:
    explicit MemorySource(std::string_view bytes) : rest_(bytes) {}

    std::size_t read(char* target, std::size_t size) override {
        const std::size_t count = rest_.copy(target, size);
        rest_.remove_prefix(count);
        return count;
    }

private:
    std::string_view rest_;
};

class Base64Source : public ByteSource {
public:
    explicit Base64Source(Input& text) : text_(text) {
        constexpr std::string_view kDigits =
            "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        values_.fill(kNoDigit);
        for (std::size_t i = 0; i < kDigits.size(); ++i) values_[kDigits[i]] = static_cast<std::uint8_t>(i);
    }

    std::size_t read(char* target, std::size_t size) override {
        const std::string_view digits = text_.peek(2);
        std::size_t taken = 0;
        std::size_t count = 0;
        for (; taken < digits.size() && count < size; ++taken) {
            const std::uint8_t value = values_[static_cast<unsigned char>(digits[taken])];
            if (value == kNoDigit) break;
            bits_ = bits_ << 6 | value;
            if ((bitCount_ += 6) >= 8) target[count++] = static_cast<char>(bits_ >> (bitCount_ -= 8));
        }
        text_.skip(taken);
        return count;
    }

private:
    static constexpr std::uint8_t kNoDigit = 0xFF;

    Input& text_;
    std::array<std::uint8_t, 256> values_{};
    std::uint32_t bits_ = 0;
    int bitCount_ = 0;
};

class Utf16Source : public ByteSource {
public:
    explicit Utf16Source(Input& text) : text_(text), converter_(iconv_open("UTF-8", "UTF-16")) {
        if (reinterpret_cast<std::intptr_t>(converter_) == -1)
            throw Unreadable("is in UTF-16, which this system cannot convert. Save it as UTF-8.");
    }
    Utf16Source(const Utf16Source&) = delete;
    Utf16Source& operator=(const Utf16Source&) = delete;
    ~Utf16Source() override { iconv_close(converter_); }

    std::size_t read(char* target, std::size_t size) override {
        if (rest_.empty()) convertMore();
        const std::size_t count = rest_.copy(target, size);
        rest_.remove_prefix(count);
        return count;
    }

private:
    void convertMore() {
        const std::string_view units = text_.peek(8);
        char* next = const_cast<char*>(units.data());
        std::size_t left = units.size();
        char* out = converted_.data();
        std::size_t room = converted_.size();
        iconv(converter_, &next, &left, &out, &room);
        text_.skip(units.size() - left);
        rest_ = {converted_.data(), converted_.size() - room};
        if (rest_.empty() && left >= 4)
            throw Unreadable("starts as UTF-16 text, but is not. Save it as UTF-8.");
    }

    Input& text_;
    iconv_t converter_;
    std::array<char, 16384> converted_{};
    std::string_view rest_;
};

} // namespace

std::unique_ptr<ByteSource> fileSource(const std::string& path, Progress& progress) {
    return std::make_unique<FileSource>(path, progress);
}

std::unique_ptr<ByteSource> memorySource(std::string_view bytes) {
    return std::make_unique<MemorySource>(bytes);
}

std::unique_ptr<ByteSource> base64Source(Input& text) {
    return std::make_unique<Base64Source>(text);
}

std::unique_ptr<ByteSource> utf16Source(Input& text) {
    return std::make_unique<Utf16Source>(text);
}

} // namespace vramscope
