#include "capture/agent/torch/collective_log.h"

#include <unistd.h>

#include <cstdlib>

#include "capture/agent/cuda/driver.h"
#include "capture/agent/runtime/agent_thread.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent::collective_log {
namespace {

using protocol::CollectiveLog;

/// Each entry takes a few kilobytes of the job's memory while it is turned into text.
constexpr long kMostLogEntries = 20'000;
constexpr std::size_t kLargestLog = std::size_t{16} << 20;

bool hasHugeBuffer() {
    return std::ranges::any_of(
        std::array{"TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE"}, [](const char* name) {
            const char* value = std::getenv(name);
            return value != nullptr && std::strtol(value, nullptr, 10) > kMostLogEntries;
        });
}

std::atomic<bool> isSendingLog = false;
/// The variables are read as we are loaded, since a thread that reads them while the job sets one can crash.
bool sendsOnlyUnfinished = hasHugeBuffer();

// These need the new C++ ABI, whose strings are like ours.
std::string logOfGloo() {
    const auto library = Library::find("libtorch_cpu.so");
    std::string (*dump)(bool withEntries, bool onlyUnfinished) = nullptr;
    std::string (*dumpOf)(bool withEntries, bool onlyUnfinished, const std::string& backend) = nullptr;
    if (!library) return {};
    if (library->bind(dump, "_ZN4c10d18dump_fr_trace_jsonB5cxx11Ebb")) return dump(true, sendsOnlyUnfinished);
    if (library->bind(
            dumpOf, "_ZN4c10d18dump_fr_trace_jsonEbbRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"))
        return dumpOf(true, sendsOnlyUnfinished, "gloo");
    return {};
}

std::string logOfNccl() {
    const auto library = cuda_driver::wasSeenRunning() ? Library::find("libtorch_cuda.so") : std::nullopt;
    std::string (*dump)(bool withEntries, bool onlyUnfinished) = nullptr;
    if (!library || !library->bind(dump, "_ZN4c10d20dump_nccl_trace_jsonB5cxx11Ebb") ||
        !cuda_driver::spareGraphCaptures())
        return {};
    return dump(true, sendsOnlyUnfinished);
}

void sendLog(std::string_view text) {
    sendsOnlyUnfinished |= text.size() > kLargestLog;
    const auto total = static_cast<std::uint32_t>(text.size());
    for (std::uint32_t offset = 0; offset < total && text.size() <= kLargestLog;
         offset += protocol::kMaxTextBytes)
        emit(CollectiveLog{offset, total}, text.substr(offset));
}

void sendLogs() {
    withoutThrowing([] { sendLog(logOfGloo()); });
    withoutThrowing([] { sendLog(logOfNccl()); });
    emit(CollectiveLog{});
    isSendingLog = false;
}

} // namespace

void send() {
    if (!isSendingLog.exchange(true) && !startThread("vramscope-log", sendLogs)) isSendingLog = false;
}

void finish(std::chrono::milliseconds limit) {
    for (; isSendingLog && limit.count() > 0; --limit) usleep(1000);
}

void abandon() {
    isSendingLog = false;
}

} // namespace vramscope::agent::collective_log
