#include "core/formats/messages/wordings.h"

#include "core/base/text.h"
#include "core/formats/messages/phrases.h"
#include "core/store/store.h"

namespace vramscope::messages {
namespace {

// A message starts with one of these, or has the name of its back end just before.
constexpr std::string_view kOutOfMemory = "ut of memory", kAsync = "Allocation on device",
                           kHost = "DefaultCPUAllocator: ", kLibrary = "_STATUS_ALLOC_FAILED",
                           kSummary = "memory summary, device ID";

std::int64_t sumIfKnown(std::int64_t a, std::int64_t b) {
    return a == kUnknown || b == kUnknown ? kUnknown : std::min(a + b, Store::kMaxBytes);
}

/// "CUDA" in "torch.OutOfMemoryError: CUDA out".
std::string_view lastWordOf(std::string_view text) {
    text = trimmed(text);
    return text.substr(text.find_last_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") + 1);
}

DeviceKind kindNamed(std::string_view backend) {
    if (backend.empty() || isOneOf(backend, {"CUDA", "HIP"})) return DeviceKind::Cuda;
    return backend == "XPU"    ? DeviceKind::Xpu
           : backend == "NPU"  ? DeviceKind::Npu
           : backend == "MTIA" ? DeviceKind::Mtia
                               : DeviceKind::Other;
}

/// For a message with no figures: whether it is an exception's text, and not code or talk about one.
bool isRaised(std::string_view before) {
    constexpr std::size_t kLongestBackend = 30; // "CUDA error: CUBLAS"
    const std::size_t error = before.rfind("Error");
    if (error == std::string_view::npos)
        return before.find_first_of("\"'#(") == std::string_view::npos &&
               (before.starts_with("CUDA ") || before.starts_with("HIP "));
    const std::string_view rest = before.substr(error + 5);
    return rest.size() <= kLongestBackend && contains(rest, ": ") &&
           rest.find_first_of("\"'(") == std::string_view::npos;
}

/// "(GPU 0; T total capacity; A already allocated; F free; R reserved in total by PyTorch)", up to
/// PyTorch 2.0.
void readBracket(const Phrases& text, Message& message) {
    message.capacity = text.sizeBefore("total capacity");
    message.totals.allocated = text.sizeBefore("already allocated");
    message.report.deviceFree = text.sizeBefore("free;");
    message.totals.reserved = text.has("cached)")
                                  ? sumIfKnown(message.totals.allocated, text.sizeBefore("cached)"))
                                  : text.sizeBefore("reserved in total");
}

void readProcesses(Phrases text, MemoryReport& report) {
    // Where NVML has no figure, as under WSL, PyTorch prints the largest number.
    const auto plausible = [](std::int64_t bytes) {
        return bytes > 0 && bytes < Store::kMaxBytes ? bytes : kUnknown;
    };
    report.ownProcess = plausible(text.sizeAfter("this process has"));
    std::int64_t count = 0, bytes = 0;
    for (; text.advancePast("Process"); ++count) bytes = sumIfKnown(bytes, plausible(text.sizeAfter("has")));
    if (count > 0 && bytes != kUnknown)
        std::tie(report.listedProcesses, report.listedBytes) = std::pair(count, bytes);
}

/// The sentences from PyTorch 2.1 on, in which that version spells "capacty".
void readSentences(const Phrases& text, Message& message) {
    message.capacity = std::max(text.sizeAfter("total capacity of"), text.sizeAfter("total capacty of"));
    message.report.deviceFree = text.sizeBefore("is free");
    // What it calls allocated in private pools is free there, and is counted into the allocated bytes.
    const std::int64_t stated = text.sizeBefore("is allocated by PyTorch");
    const std::int64_t pooled = std::max<std::int64_t>(0, text.sizeBefore("allocated in private pools"));
    if (stated >= pooled)
        std::tie(message.totals.allocated, message.report.pooled) = std::pair(stated - pooled, pooled);
    message.totals.reserved = sumIfKnown(stated, text.sizeBefore("is reserved by PyTorch"));
    readProcesses(text, message.report);
}

/// A message that is wrapped goes on in the next lines. One that lacks its end must take no figures from
/// them.
Phrases extentOfMessage(std::string_view text, std::initializer_list<std::string_view> endings) {
    constexpr std::size_t kLongestWrapping = 2048;
    const std::size_t lineEnd = std::min(text.find('\n'), text.size());
    for (const std::size_t size : {lineEnd, lineEnd + kLongestWrapping}) {
        const std::string_view part = text.substr(0, size);
        Phrases phrases(part.substr(0, part.find("ut of memory. ", 1)));
        bool isWhole = false;
        for (const std::string_view ending : endings) isWhole |= phrases.cutAfter(ending);
        if (isWhole) return phrases;
    }
    return Phrases(text.substr(0, std::min(lineEnd, text.find("ut of memory. ", 1))));
}

Message parseAllocatorError(std::string_view backend, std::string_view rest) {
    const Phrases text = extentOfMessage(rest, {"but unallocated", "in total by PyTorch", "cached)"});
    Message message{.kind = kindNamed(backend)};
    message.report.request = text.has("more than 1EB") ? Store::kMaxBytes
                                                       : std::max(text.sizeAfter("Tried to allocate"),
                                                                  text.sizeAfter("Requested size:"));
    message.report.allowed = text.sizeBefore("allowed;");
    // Its figure is not given, but it is a cap that refused.
    if (text.has("preemptively rejected")) message.report.allowed = 0;
    message.device =
        std::max({std::int64_t{0}, text.numberAfter("GPU"), text.numberAfter("(" + std::string(backend))});
    if (text.has("total capacity;")) {
        readBracket(text, message);
    } else {
        readSentences(text, message);
    }
    return message;
}

/// Its "MPS allocated" has the cache in it, which is given back before the error.
Message parseMetalError(std::string_view rest) {
    const Phrases text = extentOfMessage(rest, {"pool."});
    Message message{.kind = DeviceKind::Mps, .capacity = text.sizeAfter("max allowed:")};
    message.totals.allocated = message.totals.reserved = text.sizeAfter("MPS allocated:");
    message.report.request = text.sizeAfter("Tried to allocate");
    message.report.ownProcess = sumIfKnown(message.totals.reserved, text.sizeAfter("other allocations:"));
    if (message.capacity != kUnknown && message.report.ownProcess != kUnknown)
        message.report.deviceFree = std::max<std::int64_t>(0, message.capacity - message.report.ownProcess);
    return message;
}

/// Of backend:cudaMallocAsync. With no cap, the limit that it gives is the largest number.
Message parseAsyncError(std::string_view rest) {
    constexpr std::size_t kLongest = 1500;
    const Phrases text(rest.substr(0, std::min(kLongest, rest.find(kAsync, 1))));
    Message message{.device = std::max<std::int64_t>(0, text.numberAfter(kAsync))};
    if (!text.has("would exceed allowed memory")) return message;
    message.capacity = text.sizeAfter("Device limit :");
    message.totals.allocated = text.sizeAfter("Currently allocated :");
    message.report.request = text.sizeAfter("Requested :");
    message.report.deviceFree = text.sizeAfter("Free (according to CUDA):");
    if (const std::int64_t cap = text.sizeAfter("memory fraction) :"); cap < message.capacity)
        message.report.allowed = cap;
    return message;
}

std::optional<Message> parseHostError(std::string_view rest) {
    constexpr std::size_t kLongest = 200;
    const std::int64_t request = Phrases(rest.substr(0, kLongest)).sizeAfter("memory: you tried to allocate");
    if (request == kUnknown) return std::nullopt;
    // Early versions give whole gigabytes, and so mostly 0.
    return Message{.kind = DeviceKind::Cpu, .report = {.request = request > 0 ? request : kUnknown}};
}

std::optional<Message> parseSummary(std::string_view before, std::string_view rest) {
    const Phrases text(rest.substr(0, rest.find(kSummary, 1)));
    const auto rowOf = [&text](std::string_view title) {
        Phrases row = text;
        if (!row.advancePast(title)) return std::pair(kUnknown, kUnknown);
        const std::int64_t current = row.sizeAfter("|");
        row.advancePast("|");
        return std::pair(current, row.sizeAfter("|"));
    };
    Message message{.kind = kindNamed(lastWordOf(before)),
                    .device = std::max<std::int64_t>(0, text.numberAfter(kSummary)),
                    .retries = text.numberAfter("Malloc retries:"),
                    .report = {.kind = ReportKind::Summary, .ooms = text.numberAfter("OOMs:")}};
    for (const auto& [title, total] : {std::pair("Allocated memory", &MemoryTotals::allocated),
                                       {"Active memory", &MemoryTotals::active},
                                       {"Requested memory", &MemoryTotals::requested},
                                       {"reserved memory", &MemoryTotals::reserved}})
        std::tie(message.totals.*total, message.peaks.*total) = rowOf(title);
    message.report.unreleasable = rowOf("Non-releasable memory").first;
    // cudaMallocAsync leaves at 0 what it does not count.
    if (message.peaks.requested == 0) message.totals.requested = message.peaks.requested = kUnknown;
    return message.totals.allocated != kUnknown ? std::optional(message) : std::nullopt;
}

} // namespace

std::size_t findMarker(std::string_view line, std::size_t from) {
    std::size_t first = std::string_view::npos;
    for (const std::string_view marker : {kOutOfMemory, kAsync, kHost, kLibrary, kSummary})
        first = std::min(first, line.substr(0, first).find(marker, from));
    return first;
}

bool startsSummary(std::string_view text) {
    return text.starts_with(kSummary);
}

std::optional<Message> parseMessage(std::string_view before, std::string_view text) {
    constexpr std::size_t kOpening = 120;
    const Phrases opening(text.substr(0, kOpening));
    const Message driverError{.report = {.kind = ReportKind::DriverError}};
    if (startsSummary(text)) return parseSummary(before, text);
    if (text.starts_with(kHost)) return parseHostError(text);
    if (text.starts_with(kLibrary)) return isRaised(before) ? std::optional(driverError) : std::nullopt;
    if (text.starts_with(kAsync))
        return opening.has("would exceed allowed memory") || isRaised(before)
                   ? std::optional(parseAsyncError(text))
                   : std::nullopt;
    before.remove_suffix(std::min<std::size_t>(1, before.size())); // Its first letter, in either case.
    if (opening.has("ut of memory (MPS allocated")) return parseMetalError(text);
    const std::string_view backend = lastWordOf(before);
    if (opening.has("ut of memory. Tried to allocate") || opening.has("ut of memory. Allocation was")) {
        const Message message = parseAllocatorError(backend, text);
        if (message.report.request != kUnknown) return message;
    }
    // Those of early PyTorch, NCCL and Triton. Source code has none of them.
    for (const char* words : {"runtime error (2) : ", "failure 2 '", "Triton Error [CUDA]: "}) {
        if (before.ends_with(words)) return driverError;
    }
    if (!isRaised(before)) return std::nullopt;
    if (before.ends_with("CUDA error: ") || before.ends_with("HIP error: ") ||
        before.ends_with("driver error: "))
        return driverError;
    return isOneOf(backend, {"CUDA", "HIP", "XPU", "NPU"})
               ? std::optional(Message{.kind = kindNamed(backend)})
               : std::nullopt;
}

} // namespace vramscope::messages
