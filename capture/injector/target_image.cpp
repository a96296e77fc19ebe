#include "capture/injector/target_image.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "capture/elf/symbol_table.h"
#include "core/base/file.h"

namespace vramscope::injector {
namespace {

// Before glibc 2.34, threads and dlopen had libraries of their own.
constexpr std::array kGlibc{"libc.so", "libc-2", "libpthread", "libdl"};
constexpr std::array kAlsoLocking{"ld-", "[vdso]", "libjemalloc", "libtcmalloc", "libmimalloc"};

template <std::size_t kSize>
bool startsWithAny(std::string_view name, const std::array<const char*, kSize>& prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [name](const char* prefix) { return name.starts_with(prefix); });
}

} // namespace

TargetImage::TargetImage(pid_t pid) : process_("/proc/" + std::to_string(pid)) {
    const auto maps = readFile(process_ + "/maps");
    if (!maps && errno == EACCES) throw NotPermitted("its memory map cannot be read");
    if (!maps) throw Error("it has ended");
    std::istringstream lines(*maps);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields(line);
        Mapping mapping{};
        char dash = 0;
        std::string skipped;
        fields >> std::hex >> mapping.start >> dash >> mapping.end >> skipped >> mapping.offset >> skipped >>
            skipped;
        if (std::getline(fields >> std::ws, mapping.path)) mappings_.push_back(std::move(mapping));
    }
}

std::uint64_t TargetImage::libcFunction(const std::string& name) const {
    for (const Mapping& mapping : mappings_) {
        if (mapping.offset != 0 || !startsWithAny(mapping.fileName(), kGlibc)) continue;
        std::ostringstream mapped;
        mapped << process_ << "/map_files/" << std::hex << mapping.start << '-' << mapping.end;
        // After an upgrade of glibc the file on disk is another one, and only root can open the mapped one.
        const bool replaced = mapping.path.ends_with(" (deleted)");
        if (replaced && !UniqueFd(open(mapped.str().c_str(), O_RDONLY | O_CLOEXEC))) {
            throw NotPermitted("its C library has been upgraded since it started");
        }
        const elf::SymbolTable symbols(replaced ? mapped.str() : process_ + "/root" + mapping.path);
        if (const auto offset = symbols.function(name)) return mapping.start + *offset;
    }
    throw Error("it has no glibc with " + name + " (static, 32-bit and musl programs are not supported)");
}

bool TargetImage::mayHoldLocks(std::uint64_t address) const {
    return std::any_of(mappings_.begin(), mappings_.end(), [address](const Mapping& mapping) {
        return address >= mapping.start && address < mapping.end &&
               (startsWithAny(mapping.fileName(), kGlibc) || startsWithAny(mapping.fileName(), kAlsoLocking));
    });
}

} // namespace vramscope::injector
