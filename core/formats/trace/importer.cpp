#include "core/formats/registry/importer.h"
#include "core/formats/json/opening.h"
#include "core/formats/trace/processes.h"

namespace vramscope::trace {
namespace {

/// Where a trace starts that was printed after the lines of a log.
std::optional<std::size_t> startAfterLog(std::string_view start) {
    const std::size_t line = start.find("\n{");
    if (line == std::string_view::npos) return std::nullopt;
    const std::string_view rest = start.substr(line);
    return contains(rest, "\"traceEvents\"") || contains(rest, "\"schemaVersion\"") ? std::optional(line + 1)
                                                                                    : std::nullopt;
}

bool opensAsTrace(std::string_view start) {
    const json::Opening opening(start);
    // A safetensors file starts with a length, whose first byte may be a brace.
    if (opening.first == '{') return !contains(start.substr(0, 8), std::string_view("\0", 1));
    // A log can be a list of objects too, or start with one.
    const bool hasOtherObjects = contains(start, "\"}") || contains(start, "}]") || contains(start, "},");
    return opening.first == '[' && (opening.second == '{' || opening.second == '\0') &&
           (!hasOtherObjects || contains(start, "ph\"") || contains(start, "ph'") || contains(start, "ph:"));
}

std::unique_ptr<Draft> readTraceFile(Reading& reading) {
    const std::string_view start = reading.input.peek(kSniffedBytes).substr(0, kSniffedBytes);
    const bool followsLog = !opensAsTrace(start);
    if (followsLog) reading.repairs.add(json::Repair::StrayText);
    reading.input.skip(followsLog ? startAfterLog(start).value_or(0) : json::Opening(start).offset);
    return readRanks(reading.input, reading);
}

const RegisteredImporter kTraceImporter({
    .format = "trace",
    .plural = "torch.profiler traces",
    .suffixes = {".json"},
    .traits = kTraits,
    .sniff =
        [](std::string_view start) {
            return opensAsTrace(start) ? Claim::Likely : startAfterLog(start) ? Claim::Perhaps : Claim::No;
        },
    .read = readTraceFile,
});

} // namespace

} // namespace vramscope::trace
