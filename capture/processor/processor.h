// This folder has all the code that depends on the processor. Here is the part that needs no ptrace, and
// tracing.h has the rest. packaging/cmake/Processor.cmake does the same for the build.
#pragma once

#if defined(__x86_64__)
#include "capture/processor/x86_64.h"
#elif defined(__aarch64__)
#include "capture/processor/aarch64.h"
#else
#error "vramscope is for x86-64 and aarch64"
#endif
