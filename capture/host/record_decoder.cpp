#include "capture/host/record_decoder.h"

#include <utility>

#include <cxxabi.h>

#include "core/base/text.h"
#include "core/store/alloc_conf.h"

namespace vramscope {
namespace {

using protocol::Kind;
using protocol::Memory;

/// The recording's action for each of the agent's that is a plain change.
std::optional<MemoryAction> changeOf(Memory::Action action) {
    constexpr std::array kChanges{
        MemoryAction::Alloc,         MemoryAction::Free,         MemoryAction::FreeRequested,
        MemoryAction::FreeCompleted, MemoryAction::SegmentAlloc, MemoryAction::SegmentFree,
        MemoryAction::SegmentMap,    MemoryAction::SegmentUnmap, MemoryAction::OutOfMemory};
    static_assert(kChanges.size() == Memory::OutOfMemory + 1);
    return action < kChanges.size() ? std::optional(kChanges[action]) : std::nullopt;
}

std::string formatUuid(const std::array<std::uint8_t, 16>& bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string text;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
        text += {kDigits[bytes[i] >> 4], kDigits[bytes[i] & 15]};
    }
    return text;
}

std::uint16_t poolNumber(Metadata& metadata, PoolId id) {
    if (id == PoolId()) return 0;
    std::vector<PoolId>& pools = metadata.pools;
    auto found = std::find(pools.begin(), pools.end(), id);
    if (found == pools.end()) found = pools.size() < UINT16_MAX ? pools.insert(found, id) : found - 1;
    return static_cast<std::uint16_t>(found - pools.begin() + 1);
}

void require(bool condition) {
    if (!condition) throw InvalidRow("a malformed record");
}

} // namespace

template <class Payload>
void RecordDecoder::unpack(const protocol::Record& record) {
    Payload payload{};
    require(record.body.size() >= sizeof payload);
    std::memcpy(&payload, record.body.data(), sizeof payload);
    [[maybe_unused]] const std::string_view text = record.body.substr(sizeof payload);
    if constexpr (std::is_same_v<Payload, protocol::ModuleGone>) {
        symbols_.forget(payload);
    } else if constexpr (requires { symbols_.define(payload); }) {
        symbols_.define(payload);
    } else if constexpr (requires { symbols_.define(payload, text); }) {
        symbols_.define(payload, text);
    } else if constexpr (requires { handle(payload, text); }) {
        handle(payload, text);
    } else {
        handle(payload);
    }
}

void RecordDecoder::decode(const protocol::Record& record) {
    thread_ = record.thread;
    try {
        advanceClock(record.time);
        switch (record.kind) {
        case Kind::String:
            return unpack<protocol::String>(record);
        case Kind::StackNode:
            return unpack<protocol::StackNode>(record);
        case Kind::ModuleCall:
            return unpack<protocol::ModuleCall>(record);
        case Kind::ModuleName:
            return unpack<protocol::ModuleName>(record);
        case Kind::ModuleGone:
            return unpack<protocol::ModuleGone>(record);
        case Kind::ThreadName:
            return unpack<protocol::ThreadName>(record);
        case Kind::Fact:
            return unpack<protocol::Fact>(record);
        case Kind::Notice:
            return unpack<protocol::Notice>(record);
        case Kind::Signal:
            return unpack<protocol::Signal>(record);
        case Kind::Gap:
            return unpack<protocol::Gap>(record);
        case Kind::CallBegin:
            return unpack<protocol::CallBegin>(record);
        case Kind::CallEnd:
            return unpack<protocol::CallEnd>(record);
        case Kind::Memory:
            return unpack<protocol::Memory>(record);
        case Kind::Device:
            return unpack<protocol::Device>(record);
        case Kind::Launch:
            return unpack<protocol::Launch>(record);
        case Kind::GpuWork:
            return unpack<protocol::GpuWork>(record);
        default:
            return require(false);
        }
    } catch (const InvalidRow&) {
        builder_.setNotice("rejected", "Skipped " + formatCount(++rejected_, "record") +
                                           " from the job with an impossible time or size.");
    }
}

Timestamp RecordDecoder::sinceOrigin(std::int64_t agentTime) const {
    require(agentTime >= 0 && agentTime <= Store::kMaxTime);
    return origin_ ? std::max<Timestamp>(0, agentTime - *origin_) : 0;
}

// A thread reads the clock before it takes its place in the ring, so another can overtake it. It was still
// inside the hook then, so moving its time up to the other's is no error.
void RecordDecoder::advanceClock(std::int64_t agentTime) {
    previousTime_ = std::exchange(now_, std::max(now_, sinceOrigin(agentTime)));
    agentTime_ = agentTime;
}

void RecordDecoder::handle(const protocol::ThreadName& name, std::string_view text) {
    const bool isDistinct = text.starts_with("pt_");
    builder_.symbols().nameThread(thread_, name.isMain != 0 ? "main"
                                           : isDistinct     ? std::string(text.substr(3))
                                                            : "thread " + std::to_string(thread_));
}

void RecordDecoder::handle(const protocol::Fact& fact, std::string_view text) {
    if (fact.key == protocol::Fact::AllocConf) {
        builder_.metadata().allocator = settingsOfJob(text);
        return;
    }
    constexpr std::array kKeys{"python", "torch", "cupti"};
    require(fact.key < kKeys.size());
    builder_.metadata().versions[kKeys[fact.key]] = text;
}

void RecordDecoder::handle(const protocol::Notice& notice, std::string_view text) {
    constexpr std::array<const char*, protocol::Notice::Count> kTopics{
        notice::kOperators, "backward", "stacks", "cpu_memory", "cuda_memory", notice::kKernels, "inputs"};
    require(notice.topic < kTopics.size());
    builder_.setNotice(kTopics[notice.topic], std::string(text));
}

void RecordDecoder::handle(const protocol::Device& device, std::string_view text) {
    require(device.index >= 0 && device.index <= INT16_MAX && device.capacity >= 0 &&
            device.capacity <= Store::kMaxBytes);
    DeviceInfo& info = builder_.metadata().devices[static_cast<int>(device.index)];
    info.name = text;
    info.uuid = formatUuid(device.uuid);
    info.capacity = device.capacity;
    const auto& limits = device.multiprocessors;
    multiprocessors_[device.index] = {limits[0], limits[1], limits[2], limits[3], limits[4], limits[5]};
}

void RecordDecoder::handle(const protocol::Signal& signal) {
    switch (signal.what) {
    case protocol::Signal::Ready:
        if (origin_) return;
        origin_ = agentTime_;
        return builder_.start();
    case protocol::Signal::Heartbeat:
        return builder_.advanceTo(now_);
    case protocol::Signal::OperatorsOn:
        builder_.metadata().hasOperators = true;
        return builder_.setNotice(notice::kOperators, "");
    case protocol::Signal::KernelsOn:
        builder_.metadata().hasKernels = true;
        return;
    case protocol::Signal::TorchStartsHere:
        cpuIsUncertain_ = false;
        return builder_.calls().markJobStart();
    case protocol::Signal::CudaStartsHere:
        return builder_.startCudaEmpty();
    case protocol::Signal::HasOptimizer:
        jobHasOptimizer_ = true;
        return;
    case protocol::Signal::AttachedLate:
        attachedLate_ = cpuIsUncertain_ = true;
        return;
    }
    require(false);
}

void RecordDecoder::handle(const protocol::Gap& gap) {
    // The gap cannot have begun before something that we did receive.
    const Timestamp start = std::clamp(sinceOrigin(gap.since), previousTime_, now_);
    builder_.addGap({{start, now_}, static_cast<std::int64_t>(gap.count)});
    needsBaselines_ = cpuIsUncertain_ = true;
}

void RecordDecoder::handle(const protocol::CallBegin& call) {
    const CallStart start{.time = now_,
                          .thread = thread_,
                          .cookie = call.cookie,
                          .name = symbols_.string(call.name),
                          .stack = symbols_.stack(call.stack),
                          .sequence = call.sequence,
                          .owner = call.owner,
                          .modules = symbols_.modules(call.moduleCall),
                          .startsOutermostModule = call.startsOutermostModule != 0,
                          .inputs = symbols_.inputs(call.inputs)};
    if (call.scope == protocol::Scope::Range) return builder_.calls().beginRange(start);
    builder_.calls().beginOperator(start, call.scope == protocol::Scope::BackwardNode);
}

void RecordDecoder::handle(const protocol::CallEnd& call) {
    if (call.scope == protocol::Scope::Range) return builder_.calls().endRange(call.cookie, now_);
    builder_.calls().endOperator(thread_, call.cookie, now_);
}

void RecordDecoder::handle(const Memory& memory) {
    const auto isBytes = [](std::int64_t bytes) { return bytes >= kUnknown && bytes <= Store::kMaxBytes; };
    require(memory.device >= kCpu && isBytes(memory.requested) && isBytes(memory.allocated) &&
            isBytes(memory.reserved));
    // An absurd request is how many an out-of-memory error comes about.
    require(memory.size >= 0 && (isBytes(memory.size) || memory.action == Memory::OutOfMemory));
    MemoryLedger& ledger = builder_.memory(memory.device);
    MemoryEvent event{.time = now_,
                      .address = memory.address,
                      .size = std::min(memory.size, Store::kMaxBytes),
                      .requested = memory.requested,
                      .stream = memory.stream,
                      .totals = {.allocated = memory.allocated, .reserved = memory.reserved},
                      .stack = symbols_.stack(memory.stack),
                      .op = builder_.calls().currentOperator(thread_),
                      .pool = poolNumber(builder_.metadata(), {memory.pool[0], memory.pool[1]})};
    const auto as = [&event](MemoryAction action) -> const MemoryEvent& {
        event.action = action;
        return event;
    };
    if (memory.device == kCpu && std::exchange(cpuIsUncertain_, false)) {
        builder_.setNotice(
            notice::kCpuEstimate,
            "CPU totals are an estimate: of the tensors that predate the capture, only those that "
            "Python refers to are counted. Newer ones are exact.");
    }
    if (const auto change = changeOf(memory.action)) return ledger.apply(as(*change));
    switch (memory.action) {
    case Memory::RetryCount:
        return ledger.setRetryCount(now_, memory.size);
    case Memory::BaselinePoint:
        return ledger.markBaselinePoint(now_);
    case Memory::BaselineSegment:
        return ledger.addToBaseline(as(MemoryAction::ExistingSegment));
    case Memory::BaselineMapping:
        return ledger.addToBaseline(as(MemoryAction::ExistingMapping));
    case Memory::IsParameter:
        return ledger.categorise(memory.address, MemoryCategory::Parameter);
    case Memory::IsOptimizerState:
        return ledger.categorise(memory.address, MemoryCategory::OptimizerState);
    case Memory::BaselineBlock:
        return ledger.addToBaseline(as(MemoryAction::ExistingBlock));
    case Memory::BaselinePendingBlock:
        return ledger.addToBaseline(as(MemoryAction::ExistingPending));
    case Memory::BaselineEnd:
        return ledger.endBaseline(now_, memory.device != kCpu);
    case Memory::BaselineFailed:
        builder_.setNotice("cuda_baseline",
                           "Active CUDA bytes are unknown: this PyTorch gave no snapshot of its allocator.");
        return ledger.abandonBaseline();
    case Memory::DriverAlloc:
    case Memory::DriverFree:
        if (attachedLate_) {
            builder_.setNotice(
                "driver_memory",
                "Device memory counts only what cudaMalloc has handed out since the capture began.");
        }
        event.time = std::min(now_, sinceOrigin(memory.happened));
        event.op = {};
        return ledger.apply(
            as(memory.action == Memory::DriverAlloc ? MemoryAction::Alloc : MemoryAction::Free));
    default:
        return require(false);
    }
}

void RecordDecoder::handle(const protocol::Launch& launch) {
    builder_.gpu().addLaunch(launch.correlation, now_, builder_.calls().currentOperator(thread_),
                             symbols_.stack(launch.stack));
}

StringId RecordDecoder::demangled(StringId name) {
    const auto [entry, isNew] = kernelNames_.try_emplace(name, name);
    const std::string mangled(isNew ? builder_.store().current().text(name) : "");
    if (mangled.starts_with("_Z")) {
        const std::unique_ptr<char, void (*)(void*)> text(
            abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
        if (text) entry->second = builder_.symbols().string(text.get());
    }
    return entry->second;
}

void RecordDecoder::handle(const protocol::GpuWork& work) {
    static_assert(static_cast<int>(GpuWorkKind::Memset) == protocol::GpuWork::Memset);
    const Timestamp end = sinceOrigin(work.end);
    // Work is reported after it has run, so a later time means that CUPTI's clock is not the one we measured.
    require(work.type < protocol::GpuWork::Count && work.start <= work.end && end <= now_ + kSecond);
    require(work.device <= INT16_MAX && work.bytes >= 0 && work.bytes <= Store::kMaxBytes);
    if (end == 0) return; // From before the recording.
    GpuWork row{.start = sinceOrigin(work.start),
                .end = end,
                .bytes = work.bytes,
                .name = demangled(symbols_.string(work.name)),
                .grid = work.grid,
                .block = work.block,
                .graph = work.graph,
                .registers = work.registers,
                .sharedMemory = work.sharedMemory,
                .kind = static_cast<GpuWorkKind>(work.type)};
    row.occupancy = occupancyOf(row, multiprocessors_[work.device]);
    builder_.gpu().addWork(row, static_cast<int>(work.device), work.stream, work.correlation);
}

void RecordDecoder::finish(const protocol::Gap& unreported) {
    if (unreported.count != 0) {
        decode(
            {Kind::Gap, 0, protocol::now(), {reinterpret_cast<const char*>(&unreported), sizeof unreported}});
    }
    builder_.store().extendTo(now_);
    builder_.finish();
}

} // namespace vramscope
