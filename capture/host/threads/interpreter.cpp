#include "capture/host/threads/interpreter.h"

#include <filesystem>
#include <sstream>

#include "capture/elf/symbol_table.h"
#include "capture/host/threads/line_table.h"
#include "capture/processor/processor.h"
#include "capture/protocol/python_layout.h"
#include "capture/protocol/records.h"
#include "core/base/text.h"

namespace vramscope {
namespace {

namespace layout = python_layout;

constexpr std::size_t kMostPythonThreads = 4096, kMostPythonFrames = 512, kMostCodeObjects = 50'000;
constexpr std::size_t kLongestPythonName = 4096, kLongestLineTable = std::size_t{1} << 20;

/// The program and any libpython, each with the address of its first byte.
std::vector<std::pair<std::string, std::uintptr_t>> interpreterFilesOf(pid_t pid) {
    const std::string folder = "/proc/" + std::to_string(pid);
    std::error_code ignored;
    const std::string program = std::filesystem::read_symlink(folder + "/exe", ignored);
    std::vector<std::pair<std::string, std::uintptr_t>> files;
    std::istringstream lines(readFile(folder + "/maps").value_or(""));
    for (std::string line; std::getline(lines, line);) {
        const std::string path = line.substr(std::min(line.size(), line.find('/')));
        if (!contains(line, "p 00000000 ") || (path != program && !contains(path, "/libpython3"))) continue;
        files.emplace_back(
            path == program ? folder + "/exe" : std::string(folder).append("/root").append(path),
            std::stoull(line, nullptr, 16));
    }
    return files;
}

} // namespace

std::optional<Interpreter> Interpreter::open(pid_t pid, UniqueFd memoryFile) {
    ProcessMemory memory(std::move(memoryFile));
    for (const auto& [path, start] : interpreterFilesOf(pid)) {
        const elf::SymbolTable symbols(path);
        const auto runtime = symbols.variable("_PyRuntime");
        if (!runtime) continue;
        const std::uintptr_t base = symbols.isAtFixedAddress() ? 0 : start;
        // Py_NewRef came with 3.10, and Py_Version with 3.11.
        int minor = symbols.function("Py_NewRef") ? 10 : 0;
        if (const auto version = symbols.variable("Py_Version"))
            minor = memory.at<std::uint8_t>(base + *version, 2);
        const bool isUsual = !symbols.variable("_Py_RefTotal") &&
                             !symbols.function("_Py_GetGlobalRefTotal") &&
                             (minor < 13 || memory.at(base + *runtime, layout::kIsFreeThreaded) == 0);
        if (!isUsual || minor < support::kOldestPython || minor > support::kNewestPython) break;
        return Interpreter(std::move(memory), base + *runtime, minor);
    }
    return std::nullopt;
}

std::vector<PythonThread> Interpreter::threads() {
    memory_.forget();
    if (codes_.size() > kMostCodeObjects) codes_.clear();
    const layout::RuntimeLayout& places = layout::kRuntimeLayouts[minor_ - support::kOldestPython];
    const auto offsetOf = [this](int place) {
        return minor_ >= 13 ? memory_.at<int>(runtime_, place) : place;
    };
    const std::uintptr_t interpreter = memory_.at(runtime_, offsetOf(places.interpreters));
    gil_ = minor_ >= 12 ? memory_.at(interpreter, places.gil) : runtime_ + places.gil;
    const std::uintptr_t holder =
        memory_.at<int>(gil_, layout::kGilIsLocked) == 1 ? memory_.at(gil_, layout::kGilHolder) : 0;
    const auto switches = memory_.at<std::uint64_t>(gil_, layout::kGilSwitches);
    if (std::exchange(gilSwitches_, switches) != switches || holder == 0 || gilHeldSince_ == 0)
        gilHeldSince_ = protocol::now();

    std::vector<PythonThread> threads;
    for (std::uintptr_t state = memory_.at(interpreter, offsetOf(places.threads));
         state != 0 && memory_.at(state, layout::kThreadInterpreter) == interpreter &&
         threads.size() < kMostPythonThreads;
         state = memory_.at(state, layout::kThreadNext)) {
        PythonThread& thread = threads.emplace_back();
        thread.id = places.nativeThread != layout::kAbsent
                        ? memory_.at<pid_t>(state, places.nativeThread)
                        : memory_.at<pid_t>(memory_.at(state, places.pthread), processor::kIdInPthread);
        thread.holdsGil = state == holder;
        thread.isTorn = !readFrames(state, thread.frames);
        if (thread.isTorn) thread.frames.clear();
    }
    return threads;
}

bool Interpreter::isInGil(std::uintptr_t address) const {
    return gil_ != 0 && address - gil_ < layout::kGilSize;
}

bool Interpreter::readFrames(std::uintptr_t thread, std::vector<PythonFrame>& frames) {
    const layout::Layout& places = layout::kLayouts[minor_ - support::kOldestPython];
    std::uintptr_t frame = memory_.at(thread, places.threadFrame);
    if (places.frameIndirection != layout::kAbsent) frame = memory_.at(frame, places.frameIndirection);
    // The chain is read before any of its code objects, which leaves it less time to change.
    std::vector<std::pair<std::uintptr_t, int>> positions;
    for (std::size_t depth = 0; frame != 0 && depth < kMostPythonFrames;
         ++depth, frame = memory_.at(frame, places.previous)) {
        if (places.owner != layout::kAbsent &&
            memory_.at<char>(frame, places.owner) >= layout::kFirstInternalOwner)
            continue;
        const std::uintptr_t code = memory_.at(frame, places.code) & ~std::uintptr_t{3};
        const std::uintptr_t offset =
            places.bytecode == layout::kAbsent
                ? 2 * std::uintptr_t{memory_.at<std::uint32_t>(frame, places.instruction)}
                : memory_.at(frame, places.instruction) - code - places.bytecode;
        positions.emplace_back(code, static_cast<int>(offset));
    }
    for (const auto& [code, offset] : positions) {
        if (!isCode(code)) return false;
        frames.push_back(frameAt(code, offset));
    }
    return true;
}

bool Interpreter::isCode(std::uintptr_t object) {
    using namespace std::string_view_literals;
    const std::uintptr_t type = memory_.at(object, layout::kObjectType);
    if (codeType_ == 0 && memory_.bytes(memory_.at(type, layout::kTypeName), 5) == "code\0"sv)
        codeType_ = type;
    return type != 0 && type == codeType_;
}

PythonFrame Interpreter::frameAt(std::uintptr_t code, int offset) {
    const layout::Layout& places = layout::kLayouts[minor_ - support::kOldestPython];
    const std::uintptr_t file = memory_.at(code, places.filename), name = memory_.at(code, places.name);
    const std::uintptr_t table = memory_.at(code, places.lineTable);
    const int firstLine = memory_.at<int>(code, places.firstLine);
    const std::array fingerprint{file, name, table, static_cast<std::uintptr_t>(firstLine)};
    KnownCode& known = codes_[code];
    if (!known.code || known.fingerprint != fingerprint)
        known = {fingerprint, std::make_shared<PythonCode>(PythonCode{textOf(file), textOf(name)}),
                 memory_.bytes(table + layout::kBytesData,
                               std::min(memory_.at(table, layout::kLength), kLongestLineTable))};
    return {known.code, lineInTable(known.lineTable, firstLine, offset, minor_)};
}

std::string Interpreter::textOf(std::uintptr_t string) {
    const layout::Layout& places = layout::kLayouts[minor_ - support::kOldestPython];
    const layout::StringForm form(memory_.at<std::uint32_t>(string, layout::kStringState));
    if (!form.isCompact) return "?";
    const std::size_t length = std::min(memory_.at(string, layout::kLength), kLongestPythonName);
    return form.utf8Of(
        memory_.bytes(string + (form.isAscii ? places.asciiData : places.compactData), length * form.width));
}

} // namespace vramscope
