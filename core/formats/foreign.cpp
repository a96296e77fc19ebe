#include "core/formats/foreign.h"

#include <array>

#include "core/base/text.h"
#include "core/formats/io/protobuf.h"

namespace vramscope {
namespace {

using namespace std::string_view_literals;

constexpr auto kSignatures = std::to_array<std::pair<std::string_view, const char*>>({
    {"\xFD"
     "7zXZ",
     "packed with xz; unpack it first"},
    {"BZh", "packed with bzip2; unpack it first"},
    {"\x04\x22\x4D\x18", "packed with lz4; unpack it first"},
    {"7z\xBC\xAF", "a 7z archive; unpack it first"},
    {"Rar!\x1A", "a RAR archive; unpack it first"},
    {"\x89PNG", "a PNG image"},
    {"\x93NUMPY", "a NumPy array"},
    {"\x7F"
     "ELF",
     "a program or library"},
    {"GGUF", "a model checkpoint"},
    {"%PDF", "a PDF document"},
    {"NVIDIA Tegra Profiler",
     "a report of Nsight Systems, whose format is closed. "
     "Run `nsys export --type sqlite` on it, and open the .sqlite file"},
    {"NVR\0"sv, "a report of Nsight Compute"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
});

/// An XSpace starts with a plane, which has an id and a name such as "/device:GPU:0".
bool isXplane(std::string_view start) {
    constexpr std::size_t kWithinName = 64;
    const std::string_view head = start.substr(0, kWithinName);
    const auto plane = firstMessageIn(start, 1);
    if (!plane || plane->empty() || ((*plane)[0] != '\x08' && (*plane)[0] != '\x12')) return false;
    return contains(head, "/device:") || contains(head, "/host:") || contains(head, "Task Environment");
}

/// A profile starts with the types of its samples, each of which is just two small numbers. Go's starts with
/// its time or its period's type instead.
bool isPprof(std::string_view start) {
    constexpr int kTimeField = 9, kPeriodTypeField = 11;
    const auto isValueType = [](std::optional<std::string_view> message) {
        return message && message->size() >= 4 && message->size() <= 8 && (*message)[0] == '\x08' &&
               contains(*message, "\x10");
    };
    if (start.starts_with(static_cast<char>(kTimeField << 3)) && start.size() > 10 &&
        std::ranges::all_of(start.substr(1, 8), [](char byte) { return (byte & 0x80) != 0; }))
        start.remove_prefix(10);
    return isValueType(firstMessageIn(start, 1)) || isValueType(firstMessageIn(start, kPeriodTypeField));
}

bool isRocprof(std::string_view start) {
    const std::string_view line = start.substr(0, start.find('\n'));
    return contains(start.substr(0, 100), "\"rocprofiler-sdk-tool\"") ||
           (contains(line, "Start_Timestamp") &&
            (contains(line, "Kernel_Name") || contains(line, "Correlation_Id")));
}

} // namespace

std::optional<std::string> recogniseForeign(std::string_view start) {
    for (const auto& [signature, what] : kSignatures) {
        if (start.starts_with(signature)) return std::string("seems to be ") + what;
    }
    if (start.starts_with("PK\x03\x04")) {
        return contains(start, "[Content_Types].xml")
                   ? "seems to be a spreadsheet or an office document; save a table as CSV"
                   : "seems to be a model checkpoint from torch.save";
    }
    if (start.size() > 9 && start[7] == '\0' && start.substr(8, 2) == "{\"")
        return "seems to be a model checkpoint in safetensors";
    if (isXplane(start)) return "seems to be XLA's profile (xplane), which XProf opens";
    if (isPprof(start)) return "seems to be a pprof profile";
    if (isRocprof(start)) return "seems to be rocprofv3's output; on ROCm, profile with torch.profiler";
    return std::nullopt;
}

std::string describeUnknown(std::string_view start) {
    const std::string_view text = trimmed(withoutByteOrderMark(start));
    if (text.empty()) return "is empty";
    if (contains(text, "\0"sv)) return "seems to be binary data of an unknown kind, or its start is damaged";
    if (text.starts_with('<')) return "seems to be a web page, with no snapshot in it";
    return text.starts_with('[') && (text.ends_with(']') || trimmed(text.substr(1)).starts_with('{'))
               ? "seems to be JSON, but holds no trace events"
               : "seems to be text of another kind, with no out-of-memory message or memory summary of "
                 "PyTorch's";
}

} // namespace vramscope
