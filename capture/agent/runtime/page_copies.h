#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "capture/agent/runtime/safe_read.h"

namespace vramscope::agent {

/// Copies of this process's pages, each as it was when first asked for. Objects that were made together lie
/// together, so most reads need no system call.
class PageCopies {
public:
    template <class T>
    std::optional<T> at(std::uintptr_t address) {
        T value{};
        const std::size_t offset = address % kPage;
        if (offset + sizeof value > kPage) return readSafely<T>(address);
        Page& page = pages_[address / kPage % pages_.size()];
        if (page.start != address - offset)
            page.start = readSafely(page.bytes.data(), kPage, address - offset) ? address - offset : 1;
        if (page.start != address - offset) return std::nullopt;
        std::memcpy(&value, page.bytes.data() + offset, sizeof value);
        return value;
    }
    /// 0 if it cannot be read.
    std::uintptr_t word(std::uintptr_t address) { return at<std::uintptr_t>(address).value_or(0); }
    void forget() {
        for (Page& page : pages_) page.start = 1;
    }

private:
    static constexpr std::size_t kPage = 1024;

    struct Page {
        std::uintptr_t start = 1;
        std::array<char, kPage> bytes;
    };

    std::vector<Page> pages_ = std::vector<Page>(512);
};

} // namespace vramscope::agent
