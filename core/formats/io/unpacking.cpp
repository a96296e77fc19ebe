#include "core/formats/io/unpacking.h"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <span>

#include "core/base/notice_codes.h"
#include "core/formats/io/limits.h"

namespace vramscope {
namespace {

class UnpackingSource : public ByteSource {
public:
    UnpackingSource(Packing packing, Input& packed, PackingFaults& faults)
        : packing_(packing), packed_(packed), faults_(faults) {}
    UnpackingSource(const UnpackingSource&) = delete;
    UnpackingSource& operator=(const UnpackingSource&) = delete;

    std::size_t read(char* target, std::size_t size) final {
        std::size_t count = 0;
        while (!hasEnded_ && count == 0) {
            const Step step = unpack(packed_.peek(1), {target, std::min<std::size_t>(size, 1 << 30)});
            packed_.skip(step.taken);
            count = step.given;
            if (step.fault != nullptr) {
                endWith(PackingFaults::Corrupt, step.fault);
            } else if (step.endsMember && packingOf(packed_.peek(4)) != packing_) {
                hasEnded_ = true;
                faults_.strayBytes += packed_.skipRest();
            } else if (!step.endsMember && step.taken == 0 && count == 0) {
                endWith(PackingFaults::CutShort, "");
            }
        }
        limits::checkUnpacked(unpacked_ += count, packed_);
        return count;
    }

protected:
    struct Step {
        std::size_t taken, given;
        bool endsMember;
        const char* fault; // Null for sound data.
    };
    virtual Step unpack(std::string_view packed, std::span<char> target) = 0;

private:
    void endWith(PackingFaults::Damage damage, const char* cause) {
        hasEnded_ = true;
        if (faults_.damage == PackingFaults::None) faults_ = {damage, packing_, cause};
    }

    Packing packing_;
    Input& packed_;
    PackingFaults& faults_;
    std::uint64_t unpacked_ = 0;
    bool hasEnded_ = false;
};

class GzipSource : public UnpackingSource {
public:
    GzipSource(Input& packed, PackingFaults& faults) : UnpackingSource(Packing::Gzip, packed, faults) {
        if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
    }
    ~GzipSource() override { inflateEnd(&stream_); }

private:
    Step unpack(std::string_view packed, std::span<char> target) override {
        stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
        stream_.avail_in = static_cast<uInt>(packed.size());
        stream_.next_out = reinterpret_cast<Bytef*>(target.data());
        stream_.avail_out = static_cast<uInt>(target.size());
        const int result = inflate(&stream_, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR) throw std::bad_alloc();
        const bool isSound = result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR;
        const char* cause = stream_.msg != nullptr ? stream_.msg : "";
        if (result == Z_STREAM_END) inflateReset(&stream_);
        return {packed.size() - stream_.avail_in, target.size() - stream_.avail_out, result == Z_STREAM_END,
                isSound ? nullptr : cause};
    }

    z_stream stream_{};
};

class ZstdSource : public UnpackingSource {
public:
    ZstdSource(Input& packed, PackingFaults& faults) : UnpackingSource(Packing::Zstd, packed, faults) {
        if (!context_) throw std::bad_alloc();
        // For `zstd --long`. A window takes memory only as it fills.
        constexpr int kLargestWindowLog = 31;
        ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLargestWindowLog);
    }

private:
    Step unpack(std::string_view packed, std::span<char> target) override {
        ZSTD_inBuffer from{packed.data(), packed.size(), 0};
        ZSTD_outBuffer to{target.data(), target.size(), 0};
        const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
        return {from.pos, to.pos, result == 0,
                ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : nullptr};
    }

    std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

} // namespace

std::optional<Notice> PackingFaults::notice() const {
    if (damage == None) return std::nullopt;
    if (packing == Packing::Gzip)
        return damage == CutShort ? Notice("gzip_cut_short") : Notice("gzip_damaged", {cause});
    return damage == CutShort ? Notice("zstd_cut_short") : Notice("zstd_damaged", {cause});
}

void PackingFaults::refuseIfDamaged() const {
    if (damage == None) return;
    throw Unreadable(fmt::format(
        "cannot be read: its {} data is {}. Copy it again, or wait until it has been written.",
        packing == Packing::Gzip ? "gzip" : "zstd",
        damage == CutShort ? "cut short" : "damaged (" + (cause.empty() ? "no cause given" : cause) + ")"));
}

std::optional<Packing> packingOf(std::string_view start) {
    if (start.starts_with("\x1F\x8B")) return Packing::Gzip;
    // pzstd starts with a frame that is to be skipped.
    const bool isSkippable =
        start.size() >= 4 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2A\x4D\x18";
    return isSkippable || start.starts_with("\x28\xB5\x2F\xFD") ? std::optional(Packing::Zstd) : std::nullopt;
}

std::unique_ptr<ByteSource> unpackingSource(Packing packing, Input& packed, PackingFaults& faults) {
    if (packing == Packing::Gzip) return std::make_unique<GzipSource>(packed, faults);
    return std::make_unique<ZstdSource>(packed, faults);
}

} // namespace vramscope
