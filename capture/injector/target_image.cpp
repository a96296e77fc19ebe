#include "capture/injector/target_image.h"

#include <sys/uio.h>

#include <algorithm>
#include <chrono>
#include <sstream>

#include "capture/elf/symbol_table.h"
#include "capture/injector/thread_status.h"
#include "core/base/file.h"

namespace vramscope::injector {
namespace {

// Before glibc 2.34, threads and dlopen had libraries of their own.
constexpr std::array kGlibc{"libc.so", "libc-2", "libpthread", "libdl"};
constexpr std::array kAlsoLocking{"ld-", "[vdso]", "[usertrap]", "libjemalloc", "libtcmalloc", "libmimalloc"};
constexpr std::array kPython{"python", "libpython", "select.cpython"};

template <std::size_t kSize>
bool startsWithAny(std::string_view name, const std::array<const char*, kSize>& prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [name](const char* prefix) { return name.starts_with(prefix); });
}

[[noreturn]] void failForLackOf(const std::string& function) {
    throw Error("it has no glibc with " + function + " (static, 32-bit and musl programs are not supported)");
}

} // namespace

TargetImage::TargetImage(pid_t pid) : pid_(pid), process_("/proc/" + std::to_string(pid)) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    for (;; usleep(1000)) {
        if (ThreadStatus(pid, pid).hasEnded()) throw Error("it has ended");
        const bool isIdentified = readRandomBytes();
        readMappings();
        requireOurProcessor();
        const auto startMain = findLibcFunction("__libc_start_main");
        if (isIdentified && startMain && hasReachedMain(*startMain)) break;
        if (std::chrono::steady_clock::now() < deadline) continue;
        if (!startMain) failForLackOf("__libc_start_main");
        throw Error("it is still starting. Try again");
    }
    readMappings(); // Its last libraries may have come only just now.
}

void TargetImage::requireUnchanged() const {
    const auto now = read<RandomBytes>(randomBytesAddress_);
    if (now == randomBytes_) return;
    if (!now && errno == ESRCH) throw Error("it has ended");
    throw Error("it has just started another program. Try again");
}

std::string TargetImage::readProcessFile(const char* name) const {
    auto text = readFile(process_ + name);
    // The files of a process that is ending pass to root.
    if (!text && errno == EACCES && !ThreadStatus(pid_, pid_).hasEnded())
        throw NotPermitted("its memory map cannot be read");
    return std::move(text).value_or("");
}

void TargetImage::readMappings() {
    mappings_.clear();
    std::istringstream lines(readProcessFile("/maps"));
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields(line);
        Mapping mapping{};
        char dash = 0;
        std::string permissions;
        std::string skipped;
        fields >> std::hex >> mapping.start >> dash >> mapping.end >> permissions >> mapping.offset >>
            skipped >> skipped;
        mapping.isCode = permissions.find('x') != std::string::npos;
        if (std::getline(fields >> std::ws, mapping.path)) mappings_.push_back(std::move(mapping));
    }
}

bool TargetImage::readRandomBytes() {
    const std::string vector = readProcessFile("/auxv");
    Elf64_auxv_t entry{};
    for (std::size_t at = 0; entry.a_type != AT_RANDOM; at += sizeof entry) {
        if (at + sizeof entry > vector.size()) return false;
        std::memcpy(&entry, vector.data() + at, sizeof entry);
    }
    randomBytesAddress_ = entry.a_un.a_val;
    if (read(randomBytesAddress_, &randomBytes_, sizeof randomBytes_)) return true;
    if (errno == EPERM || errno == EACCES) throw NotPermitted("ptrace is not permitted");
    return false;
}

// An emulator's own registers are all that ptrace would show, and the job's glibc is only data to them.
void TargetImage::requireOurProcessor() const {
    for (const Mapping& mapping : mappings_) {
        if (mapping.offset != 0 || !startsWithAny(mapping.fileName(), kGlibc)) continue;
        const auto machine = elf::SymbolTable(process_ + "/root" + mapping.path).machine();
        if (!machine || machine == processor::kElfMachine) continue;
        throw Error("it is a program for " + elf::nameOfMachine(*machine) +
                    " under an emulator, and this vramscope is for " +
                    elf::nameOfMachine(processor::kElfMachine) +
                    ". Start it with `vramscope record` of its own processor");
    }
}

// __libc_start_main runs once every library is initialised, and never returns. So from then on the main
// thread's stack holds a return address inside it, just below the arguments and the environment.
bool TargetImage::hasReachedMain(std::uint64_t startMain) const {
    constexpr std::uint64_t kFunctionBytes = 512, kDepthToSearch = 1 << 20;
    std::array<std::uint64_t, 128> words{};
    const std::uint64_t top = randomBytesAddress_ & ~std::uint64_t{7};
    for (std::uint64_t depth = sizeof words; depth < kDepthToSearch; depth += sizeof words) {
        if (!read(top - depth, &words, sizeof words)) return false;
        const auto isInside = [=](std::uint64_t word) {
            const std::uint64_t address = processor::withoutSignature(word);
            return address > startMain && address < startMain + kFunctionBytes;
        };
        if (std::ranges::any_of(words, isInside)) return true;
    }
    return false;
}

std::optional<std::uint64_t> TargetImage::findLibcFunction(const std::string& name) const {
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
    return std::nullopt;
}

std::uint64_t TargetImage::libcFunction(const std::string& name) const {
    if (const auto address = findLibcFunction(name)) return *address;
    requireUnchanged();
    failForLackOf(name);
}

const TargetImage::Mapping* TargetImage::codeAt(std::uint64_t address) const {
    const auto found = std::ranges::find_if(mappings_, [address](const Mapping& mapping) {
        return mapping.isCode && address >= mapping.start && address < mapping.end;
    });
    return found != mappings_.end() ? &*found : nullptr;
}

bool TargetImage::mayHoldLocks(std::uint64_t address) const {
    const Mapping* code = codeAt(address);
    return code != nullptr &&
           (startsWithAny(code->fileName(), kGlibc) || startsWithAny(code->fileName(), kAlsoLocking));
}

bool TargetImage::isInOtherLibrary(std::uint64_t address) const {
    const Mapping* code = codeAt(address);
    return code != nullptr && !startsWithAny(code->fileName(), kGlibc);
}

bool TargetImage::isPython(std::uint64_t address) const {
    const Mapping* code = codeAt(address);
    return code != nullptr && startsWithAny(code->fileName(), kPython);
}

bool TargetImage::read(std::uint64_t address, void* into, std::size_t size) const {
    const iovec local{into, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    return process_vm_readv(pid_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

} // namespace vramscope::injector
