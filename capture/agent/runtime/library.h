// Libraries that the job has loaded: finding them, their symbols, and redirecting their calls.
#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vramscope::agent {

class Library {
public:
    /// The first loaded library whose file name starts with `prefix`. Waits if it is still being loaded.
    static std::optional<Library> find(std::string_view prefix);
    static std::optional<Library> containing(const void* address);
    static std::vector<std::string> allPaths();
    /// Changes whenever the job loads a library.
    static std::uint64_t loadCount();

    const std::string& path() const { return path_; }
    std::uintptr_t base() const { return base_; }
    void* symbol(const char* name) const;

    template <class Pointer>
    bool bind(Pointer& pointer, const char* name) const {
        pointer = reinterpret_cast<Pointer>(symbol(name));
        return pointer != nullptr;
    }

    /// Sends this library's own calls of `name` to `replacement`. False if it has no such call.
    bool redirect(std::string_view name, void* replacement) const;
    /// Overwrites one pointer in this library's data, which may be read-only.
    bool overwrite(void** slot, void* value) const;
    bool contains(const void* address) const;

private:
    static std::optional<Library> first(const std::function<bool(const Library&)>& matches);

    std::string path_;
    std::uintptr_t base_ = 0;
    std::span<const ElfW(Phdr)> segments_;
    void* handle_ = nullptr;
};

/// The definition that the job's own calls would reach, if it is in the global scope.
void* globalSymbol(const char* name);

template <class Pointer>
bool bindGlobal(Pointer& pointer, const char* name) {
    pointer = reinterpret_cast<Pointer>(globalSymbol(name));
    return pointer != nullptr;
}

} // namespace vramscope::agent
