#include "core/formats/trace/categories.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace vramscope::trace {

Role roleOf(std::string_view category, std::string_view name) {
    // The most frequent come first. Those of 2021 have capitals.
    static constexpr auto kRoles = std::to_array<std::pair<std::string_view, Role>>({
        {"cpu_op", Role::Operator},
        {"python_function", Role::Python},
        {"cuda_runtime", Role::Launch},
        {"kernel", Role::Kernel},
        {"cuda_driver", Role::Launch},
        {"user_annotation", Role::Range},
        {"gpu_memcpy", Role::Copy},
        {"gpu_memset", Role::Memset},
        {"operator", Role::Operator},
        {"runtime", Role::Launch},
        {"memcpy", Role::Copy},
        {"memset", Role::Memset},
        {"trace", Role::Capture},
        {"cuda_profiler_range", Role::CounterRange},
        {"gpu_user_annotation", Role::Harmless},
        {"cuda_sync", Role::Harmless},
        {"cuda_event", Role::Harmless},
        {"xpu_sync", Role::Harmless},
        {"graph_event_node", Role::Harmless},
        {"external_correlation", Role::Harmless},
        {"overhead", Role::Harmless},
        // Ascend's queue of tasks, and our own export's.
        {"enqueue", Role::Range},
        {"dequeue", Role::Range},
        {"module", Role::Range},
        {"phase", Role::Range},
    });
    const auto isSame = [](char lower, char any) { return lower == any || lower == any - 'A' + 'a'; };
    for (const auto& [known, role] : kRoles) {
        if (std::equal(known.begin(), known.end(), category.begin(), category.end(), isSame)) return role;
    }
    if (category == "mtia_ccp_events")
        return name == "dma_request"                           ? Role::Copy
               : isOneOf(name, {"event_wait", "event_record"}) ? Role::Harmless
                                                               : Role::Kernel;
    return category.ends_with("_runtime") || category.ends_with("_driver") ? Role::Launch : Role::Unknown;
}

DeviceKind acceleratorOf(std::string_view category) {
    if (category.starts_with("mtia_")) return DeviceKind::Mtia;
    if (category.starts_with("xpu_")) return DeviceKind::Xpu;
    return category.starts_with("privateuse1_") ? DeviceKind::Other : DeviceKind::Cuda;
}

bool isHarmlessInstant(std::string_view name) {
    return name == "Record Window End" || name.starts_with("Iteration Start: ");
}

bool isHarmlessCounter(std::string_view category, std::string_view name) {
    // Ours repeat the memory events, and RPD's its kernels.
    return (category == "memory" && name.starts_with("Memory ")) || isOneOf(name, {"Idle", "QueueDepth"});
}

bool isHarmlessMetadata(std::string_view name) {
    return isOneOf(name, {"process_sort_index", "thread_sort_index"});
}

bool isHarmlessFlow(std::string_view category) {
    // Ascend's, for the legs of the way that "async_npu" spans. Their ids may equal those of that kind.
    return isOneOf(category, {"HostToDevice", "async_task_queue", "async_acl_npu"});
}

bool isHarmlessEventKey(std::string_view key) {
    return isOneOf(key, {"bp", "s", "args", "cname", "tts", "tdur"});
}

bool isHarmlessRootKey(std::string_view key) {
    return isOneOf(key, {"schemaVersion", "displayTimeUnit", "traceName", "trace_id", "host_name", "username",
                         "record_shapes", "profile_memory", "with_stack", "with_flops", "with_modules",
                         "INFO", "WARNING", "computeProperties"}) ||
           key.ends_with("_version");
}

} // namespace vramscope::trace
