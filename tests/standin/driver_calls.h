#pragma once

#include <cupti.h>

#include "tests/standin/machine.h"

/// Its parameters go into NVIDIA's own struct for the call.
#define STANDIN_TRACE(call, ...)                                               \
    do {                                                                       \
        const call##_params parameters{__VA_ARGS__};                           \
        standin::traceDriverCall(CUPTI_DRIVER_TRACE_CBID_##call, &parameters); \
    } while (false)
