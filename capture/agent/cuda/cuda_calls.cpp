#include "capture/agent/cuda/cuda_calls.h"

#include <algorithm>

#include "capture/agent/cuda/cupti_buffers.h"
#include "capture/agent/python/places.h"
#include "capture/agent/runtime/costs.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::cuda_calls {
namespace {

constexpr CUpti_CallbackId kCallIds = 2048;

struct KnownCall {
    Role role = Role::None;
    std::string_view name; // Without its version.
};
std::array<std::array<KnownCall, kCallIds>, 2> knownCalls{};

/// A runtime call and the driver calls inside it share an id. Only the outer one is recorded.
struct OpenCall {
    const KnownCall* call = nullptr;
    std::uint32_t correlation = 0;
};
thread_local OpenCall openCall;

KnownCall& knownCall(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return knownCalls[domain == CUPTI_CB_DOMAIN_RUNTIME_API ? 0 : 1][id];
}

Role roleOf(std::string_view call) {
    const auto has = [call](const char* word) { return call.find(word) != std::string_view::npos; };
    if (startsGpuWork(call)) return launchesGraph(call) ? Role::GraphLaunch : Role::Launch;
    if (has("GraphInstantiate")) return Role::Instantiate;
    if (call.starts_with("cuda")) {
        if (has("StreamBeginCapture")) return Role::BeginCapture;
        if (has("StreamEndCapture")) return Role::EndCapture;
        if (has("StreamSynchronize") || has("DeviceSynchronize")) return Role::Synchronize;
    }
    constexpr std::array kSlowWords{"Synchronize", "StreamWaitEvent", "Malloc",     "MemAlloc",   "Free",
                                    "HostAlloc",   "HostRegister",    "ModuleLoad", "LibraryLoad"};
    return std::ranges::any_of(kSlowWords, has) ? Role::Other : Role::None;
}

void onEntry(const KnownCall& known, const CUpti_CallbackData& call) {
    if (openCall.call != nullptr && openCall.correlation == call.correlationId) return;
    openCall = {&known, call.correlationId};
    costs::cudaCalls.fetch_add(1, std::memory_order_relaxed);
    // Every form of the call takes the graph first.
    if (known.role == Role::GraphLaunch && call.functionParams != nullptr) {
        withoutThrowing([&call] {
            cupti_buffers::onGraphLaunch(*static_cast<const CUgraphExec*>(call.functionParams),
                                         call.correlationId);
        });
    }
    withEventLog([&](ThreadLog& log) {
        const std::uint32_t name = log.intern(known.name), stack = Places::stackOf(log);
        known.role <= Role::GraphLaunch ? log.write(protocol::Launch{call.correlationId, stack, name})
                                        : log.write(protocol::CudaCall{name, stack});
    });
}

} // namespace

void watch(CUpti_SubscriberHandle subscriber, std::initializer_list<Role> wanted) {
    for (const CUpti_CallbackDomain domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
        for (CUpti_CallbackId id = 1; id < kCallIds; ++id) {
            const std::string_view name = cupti.callName(domain, id);
            const KnownCall& known =
                knownCall(domain, id) = {roleOf(name), name.substr(0, name.find('_', 2))};
            if (std::ranges::find(wanted, known.role) != wanted.end())
                cupti.enableCallback(1, subscriber, domain, id);
        }
    }
}

Role onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) {
    if (id >= kCallIds) return Role::None;
    const KnownCall& known = knownCall(domain, id);
    if (known.role == Role::None || known.role > Role::Other) return known.role;
    if (call.callbackSite == CUPTI_API_ENTER) {
        onEntry(known, call);
    } else if (openCall.call == &known) {
        openCall = {};
        withEventLog([](ThreadLog& log) { log.write(protocol::CudaCallEnd{}); });
    }
    return known.role;
}

void watchGraphNodes(CUpti_SubscriberHandle subscriber) {
    for (const CUpti_CallbackId id :
         {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}) {
        if (cupti.getGraphNodeId != nullptr)
            cupti.enableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
    }
}

// Instantiating a graph gives its nodes new ids. They are reported as clones, and also as new nodes.
void onResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
    const bool isClone = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
    if (!isClone && (id != CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ||
                     (openCall.call != nullptr && openCall.call->role == Role::Instantiate)))
        return;
    const auto* graph = static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
    protocol::GraphNode node{};
    if (graph == nullptr || cupti.getGraphNodeId(graph->node, &node.node) != CUPTI_SUCCESS ||
        (isClone && cupti.getGraphNodeId(graph->originalNode, &node.original) != CUPTI_SUCCESS))
        return;
    withLog([&](ThreadLog& log) {
        if (!isClone) node.stack = Places::stackOf(log);
        log.write(node);
    });
}

} // namespace vramscope::agent::cuda_calls
