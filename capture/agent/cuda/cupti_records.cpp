// NVIDIA extends a record by adding fields at its end. The structs of CUDA 12.0, used here, are therefore the
// start of every later version's.
#include "capture/agent/cuda/cupti_records.h"

namespace vramscope::agent {
namespace {

using protocol::GpuWork;
using protocol::Memory;

std::string_view copyName(std::uint8_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        return "Memcpy HtoD";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        return "Memcpy DtoH";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
        return "Memcpy DtoD";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return "Memcpy HtoH";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return "Memcpy PtoP";
    default:
        return "Memcpy";
    }
}

class Translator {
public:
    Translator(ThreadLog& log, std::int64_t clockOffset) : log_(log), clockOffset_(clockOffset) {}

    void kernel(const CUpti_ActivityKernel9& record) {
        GpuWork work{.registers = record.registersPerThread,
                     .sharedMemory =
                         static_cast<std::uint32_t>(record.staticSharedMemory + record.dynamicSharedMemory),
                     .grid = {record.gridX, record.gridY, record.gridZ},
                     .block = {record.blockX, record.blockY, record.blockZ},
                     .type = GpuWork::Kernel};
        write(work, record, record.name != nullptr ? record.name : "");
    }

    template <class Record>
    void copy(const Record& record) {
        write({.bytes = static_cast<std::int64_t>(record.bytes), .type = GpuWork::Copy}, record,
              copyName(record.copyKind));
    }

    void memset(const CUpti_ActivityMemset4& record) {
        write({.bytes = static_cast<std::int64_t>(record.bytes), .type = GpuWork::Memset}, record, "Memset");
    }

    void memory(const CUpti_ActivityMemory3& record) {
        if (record.memoryKind != CUPTI_ACTIVITY_MEMORY_KIND_DEVICE) return;
        const bool allocates = record.memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
        log_.write(Memory{.address = record.address,
                          .size = static_cast<std::int64_t>(record.bytes),
                          .happened = timeOf(record.timestamp),
                          .device = static_cast<std::int16_t>(record.deviceId),
                          .action = allocates ? Memory::DriverAlloc : Memory::DriverFree});
    }

private:
    std::int64_t timeOf(std::uint64_t timestamp) const {
        return static_cast<std::int64_t>(timestamp) + clockOffset_;
    }

    template <class Record>
    void write(GpuWork work, const Record& record, std::string_view name) {
        if (record.start == 0 || record.end == 0) return; // It had not run yet when the capture ended.
        work.start = timeOf(record.start);
        work.end = timeOf(record.end);
        work.name = log_.intern(name);
        work.correlation = record.correlationId;
        work.device = record.deviceId;
        work.stream = record.streamId;
        work.graph = record.graphId;
        log_.write(work);
    }

    ThreadLog& log_;
    std::int64_t clockOffset_;
};

} // namespace

void writeActivity(ThreadLog& log, const CUpti_Activity& activity, std::int64_t clockOffset) {
    Translator translator(log, clockOffset);
    switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return translator.kernel(reinterpret_cast<const CUpti_ActivityKernel9&>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return translator.copy(reinterpret_cast<const CUpti_ActivityMemcpy5&>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return translator.copy(reinterpret_cast<const CUpti_ActivityMemcpyPtoP4&>(activity));
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return translator.memset(reinterpret_cast<const CUpti_ActivityMemset4&>(activity));
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        return translator.memory(reinterpret_cast<const CUpti_ActivityMemory3&>(activity));
    default:
        return;
    }
}

} // namespace vramscope::agent
