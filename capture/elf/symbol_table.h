// Looks up symbols in an ELF file on disk, including those that dlsym cannot see.
// Header-only, because both the agent and the injector need it and neither may link the other.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace vramscope::elf {

inline std::string nameOfMachine(int machine) {
    return machine == EM_X86_64 ? "x86-64" : machine == EM_AARCH64 ? "aarch64" : "another processor";
}

class SymbolTable {
public:
    /// A file that cannot be read has no symbols.
    explicit SymbolTable(const std::string& path) {
        const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (fd < 0) return;
        struct stat status {};
        if (fstat(fd, &status) == 0) {
            const auto size = static_cast<std::size_t>(status.st_size);
            void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
            if (memory != MAP_FAILED) file_ = {static_cast<char*>(memory), size};
        }
        close(fd);
    }
    ~SymbolTable() {
        if (!file_.empty()) munmap(file_.data(), file_.size());
    }
    SymbolTable(const SymbolTable&) = delete;
    SymbolTable& operator=(const SymbolTable&) = delete;

    /// The function's offset from the library's load address.
    std::optional<std::uint64_t> function(std::string_view name) const {
        return find([name](std::string_view candidate) { return candidate == name; });
    }

    /// The same for a mangled name whose parameter types vary. Compiler-made parts (".cold") are skipped.
    std::optional<std::uint64_t> functionStartingWith(std::string_view prefix) const {
        return find([prefix](std::string_view candidate) {
            return candidate.starts_with(prefix) && candidate.find('.') == std::string_view::npos;
        });
    }

    /// Whether such a function has `part` further on in its name.
    bool hasFunction(std::string_view prefix, std::string_view part) const {
        return find([=](std::string_view name) {
                   return name.starts_with(prefix) && name.find(part) != std::string_view::npos;
               })
            .has_value();
    }

    /// The same for a variable. Only the names of those with at least `leastBytes` are read.
    std::optional<std::uint64_t> variable(std::string_view name, std::uint64_t leastBytes = 0) const {
        return find([name](std::string_view candidate) { return candidate == name; }, STT_OBJECT, leastBytes);
    }

    /// Whether its symbols are addresses, as in a program that is not position-independent.
    bool isAtFixedAddress() const {
        const auto header = array<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
        return !header.empty() && header[0].e_type == ET_EXEC;
    }

    /// The EM_ constant of its processor, if it is a 64-bit ELF file.
    std::optional<int> machine() const {
        const auto header = array<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
        if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
        return header[0].e_ident[EI_CLASS] == ELFCLASS64 ? std::optional<int>(header[0].e_machine)
                                                         : std::nullopt;
    }

private:
    template <class T>
    std::span<const T> array(std::uint64_t offset, std::uint64_t bytes) const {
        if (offset > file_.size() || bytes > file_.size() - offset || offset % alignof(T) != 0) return {};
        return {reinterpret_cast<const T*>(file_.data() + offset), bytes / sizeof(T)};
    }

    template <class Matches>
    std::optional<std::uint64_t> find(const Matches& matches, int type = STT_FUNC,
                                      std::uint64_t leastBytes = 0) const {
        if (!machine()) return std::nullopt;
        const auto header = array<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
        const auto sections = array<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
        for (const Elf64_Shdr& section : sections) {
            const bool holdsSymbols = section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM;
            if (!holdsSymbols || section.sh_link >= sections.size()) continue;
            const auto names =
                array<char>(sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
            for (const Elf64_Sym& symbol : array<Elf64_Sym>(section.sh_offset, section.sh_size)) {
                if (ELF64_ST_TYPE(symbol.st_info) != type || symbol.st_shndx == SHN_UNDEF) continue;
                if (symbol.st_name >= names.size() || symbol.st_size < leastBytes) continue;
                const char* name = names.data() + symbol.st_name;
                if (matches({name, strnlen(name, names.size() - symbol.st_name)})) return symbol.st_value;
            }
        }
        return std::nullopt;
    }

    std::span<char> file_;
};

} // namespace vramscope::elf
