#include "capture/agent/runtime/library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "capture/agent/runtime/fork_guard.h"
#include "capture/processor/processor.h"

namespace vramscope::agent {
namespace {

int visitLibraries(int (*visit)(dl_phdr_info*, std::size_t, void*), void* data) {
    const std::lock_guard lock(forkGuard());
    return dl_iterate_phdr(visit, data);
}

} // namespace

std::optional<Library> Library::first(const std::function<bool(const Library&)>& matches) {
    struct Search {
        const std::function<bool(const Library&)>& matches;
        Library found;
    } search{matches, {}};
    const auto visit = [](dl_phdr_info* info, std::size_t, void* data) {
        auto& search = *static_cast<Search*>(data);
        search.found.path_ = info->dlpi_name;
        search.found.base_ = info->dlpi_addr;
        search.found.segments_ = {info->dlpi_phdr, info->dlpi_phnum};
        return search.matches(search.found) ? 1 : 0;
    };
    if (visitLibraries(visit, &search) == 0) return std::nullopt;
    // The handle is never closed, so that the code we call and patch stays mapped. The program itself has no
    // name.
    const std::string& path = search.found.path_;
    search.found.handle_ = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (search.found.handle_ == nullptr) return std::nullopt;
    return search.found;
}

std::optional<Library> Library::find(std::string_view prefix) {
    return first([prefix](const Library& library) {
        const std::string_view path = library.path_;
        return path.substr(path.rfind('/') + 1).starts_with(prefix);
    });
}

std::optional<Library> Library::containing(const void* address) {
    return first([address](const Library& library) { return library.contains(address); });
}

std::vector<std::string> Library::allPaths() {
    std::vector<std::string> paths;
    first([&paths](const Library& library) {
        paths.push_back(library.path_);
        return false;
    });
    return paths;
}

std::uint64_t Library::loadCount() {
    std::uint64_t count = 0;
    const auto visit = [](dl_phdr_info* info, std::size_t, void* data) {
        *static_cast<std::uint64_t*>(data) = info->dlpi_adds;
        return 1;
    };
    visitLibraries(visit, &count);
    return count;
}

void* Library::symbol(const char* name) const {
    return dlsym(handle_, name);
}

bool Library::redirect(std::string_view name, void* replacement) const {
    std::map<ElfW(Sxword), std::uintptr_t> tags;
    for (const auto& segment : segments_) {
        if (segment.p_type != PT_DYNAMIC) continue;
        const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base_ + segment.p_vaddr);
        for (; entry->d_tag != DT_NULL; ++entry) tags[entry->d_tag] = entry->d_un.d_val;
    }
    // glibc has already added the load address to these tags.
    const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(tags[DT_SYMTAB]);
    const auto* names = reinterpret_cast<const char*>(tags[DT_STRTAB]);
    if (!contains(symbols) || !contains(names)) return false;

    bool redirected = false;
    for (const auto& [start, size] : {std::pair{DT_RELA, DT_RELASZ}, std::pair{DT_JMPREL, DT_PLTRELSZ}}) {
        const std::span table(reinterpret_cast<const ElfW(Rela)*>(tags[start]),
                              tags[size] / sizeof(ElfW(Rela)));
        for (const auto& relocation : table) {
            if (!processor::fillsSlot(ELF64_R_TYPE(relocation.r_info))) continue;
            if (name != names + symbols[ELF64_R_SYM(relocation.r_info)].st_name) continue;
            redirected |= overwrite(reinterpret_cast<void**>(base_ + relocation.r_offset), replacement);
        }
    }
    return redirected;
}

bool Library::overwrite(void** slot, void* value) const {
    const auto pageSize = static_cast<std::uintptr_t>(getpagesize());
    const auto pageOf = [pageSize](std::uintptr_t address) { return address & ~(pageSize - 1); };
    const std::uintptr_t page = pageOf(reinterpret_cast<std::uintptr_t>(slot));
    // The loader protects only the whole pages of this segment.
    const bool readOnly = std::any_of(segments_.begin(), segments_.end(), [&](const auto& segment) {
        const std::uintptr_t start = base_ + segment.p_vaddr;
        return segment.p_type == PT_GNU_RELRO && page >= pageOf(start) &&
               page < pageOf(start + segment.p_memsz);
    });
    if (readOnly && mprotect(reinterpret_cast<void*>(page), pageSize, PROT_READ | PROT_WRITE) != 0)
        return false;
    std::atomic_ref(*slot).store(value);
    if (readOnly) mprotect(reinterpret_cast<void*>(page), pageSize, PROT_READ);
    return true;
}

bool Library::contains(const void* address) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - base_;
    return std::any_of(segments_.begin(), segments_.end(), [offset](const auto& segment) {
        return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    });
}

void* globalSymbol(const char* name) {
    return dlsym(RTLD_DEFAULT, name);
}

} // namespace vramscope::agent
