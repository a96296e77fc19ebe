// Short forms of the commonest records, since all that a hook writes pushes the job's own data out of the
// processor's caches. The ring's reader gives them in full.
#pragma once

#include "capture/protocol/records.h"

namespace vramscope::protocol {

struct CpuBlock {
    static constexpr Kind kKind = Kind::CpuBlock;
    std::uint64_t address;
    std::uint32_t size, stack;

    Memory inFull() const { return {.address = address, .size = size, .requested = size, .stack = stack}; }
};

struct CpuFree {
    static constexpr Kind kKind = Kind::CpuFree;
    std::uint64_t address;
    std::uint32_t stack, unused;

    Memory inFull() const {
        return {.address = address, .requested = 0, .stack = stack, .action = Memory::Free};
    }
};

/// Of an operator that has neither a sequence number nor inputs.
struct OperatorBegin {
    static constexpr Kind kKind = Kind::OperatorBegin;
    std::uint64_t cookie;
    std::uint32_t name, stack, moduleCall, startsOutermostModule;

    CallBegin inFull() const {
        return {.cookie = cookie,
                .sequence = -1,
                .name = name,
                .stack = stack,
                .moduleCall = moduleCall,
                .scope = Scope::Operator,
                .startsOutermostModule = static_cast<std::uint8_t>(startsOutermostModule)};
    }
};

struct OperatorEnd {
    static constexpr Kind kKind = Kind::OperatorEnd;
    std::uint64_t cookie;

    CallEnd inFull() const { return {cookie, Scope::Operator}; }
};

} // namespace vramscope::protocol
