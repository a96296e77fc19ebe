#pragma once

#include <unistd.h>

#include <cstdint>
#include <string>
#include <unordered_map>

#include "core/base/file.h"

namespace vramscope {

/// Reads another process through its /proc/PID/mem, which neither stops nor signals it. A page stays as it
/// was first read until forget(), so frames that lie together are seen at one moment.
class ProcessMemory {
public:
    explicit ProcessMemory(UniqueFd file) : file_(std::move(file)) {}

    /// Shorter if it cannot be read.
    std::string bytes(std::uintptr_t address, std::size_t size) {
        std::string found;
        while (found.size() < size) {
            const std::uintptr_t at = address + found.size();
            const std::string& page = pageAt(at - at % kPage);
            if (page.empty()) break;
            found.append(page, at % kPage, size - found.size());
        }
        return found;
    }

    /// 0 if it cannot be read.
    template <class T = std::uintptr_t>
    T at(std::uintptr_t object, int offset = 0) {
        T value{};
        const std::string found = object != 0 ? bytes(object + offset, sizeof value) : "";
        if (found.size() == sizeof value) found.copy(reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }

    void forget() { pages_.clear(); }

private:
    static constexpr std::size_t kPage = 2048;

    const std::string& pageAt(std::uintptr_t start) {
        const auto [entry, isNew] = pages_.try_emplace(start, kPage, '\0');
        if (isNew && pread(file_.get(), entry->second.data(), kPage, static_cast<off_t>(start)) != kPage)
            entry->second.clear();
        return entry->second;
    }

    UniqueFd file_;
    std::unordered_map<std::uintptr_t, std::string> pages_;
};

} // namespace vramscope
