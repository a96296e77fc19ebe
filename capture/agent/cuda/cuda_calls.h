// The job's CUDA calls, from CUPTI's callbacks. They run on the calling thread, and so come in order with its
// operators.
#pragma once

#include "capture/agent/cuda/cupti_api.h"

namespace vramscope::agent::cuda_calls {

enum class Role : std::uint8_t {
    None,
    Launch,
    GraphLaunch,
    Synchronize, // The runtime's, with a stream or the device.
    Instantiate,
    Other, // Any other that can take long.
    BeginCapture,
    EndCapture,
};

/// Enables the callbacks of the calls that have one of these roles. A whole domain would slow the job, which
/// calls cudaGetDevice and cudaEventQuery all the time.
void watch(CUpti_SubscriberHandle subscriber, std::initializer_list<Role> wanted);
/// For the entry and the exit of a call. Returns its role.
Role onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call);

void watchGraphNodes(CUpti_SubscriberHandle subscriber);
void onResource(CUpti_CallbackId id, const CUpti_ResourceData& resource);

} // namespace vramscope::agent::cuda_calls
