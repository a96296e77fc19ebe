#include "capture/host/decode/record_decoder.h"

#include <chrono>
#include <utility>

#include "capture/host/decode/space_of.h"
#include "capture/host/decode/uuid.h"
#include "capture/protocol/packed_notice.h"
#include "core/base/text.h"
#include "core/torch/alloc_conf.h"
#include "core/torch/names.h"

namespace vramscope {
namespace {

using protocol::Kind;
using protocol::Memory;

bool definesOrDescribes(Kind kind) {
    return (kind >= Kind::String && kind <= Kind::Notice) || kind == Kind::Device || kind == Kind::Rank ||
           kind == Kind::LineOrigin || kind == Kind::GraphNode || kind == Kind::PythonThread;
}

bool endsWithOom(const Recording& recording, MemorySpace device) {
    const auto found = recording.memory.find(device);
    return found != recording.memory.end() && !found->second.events.empty() &&
           found->second.events.back().action == MemoryAction::OutOfMemory;
}

} // namespace

RecordDecoder::RecordDecoder(const RecordDecoder& other, RecordingBuilder& builder)
    : builder_(builder),
      symbols_(builder.symbols(), other.symbols_),
      graphNodes_(other.graphNodes_),
      pythonThreads_(other.pythonThreads_),
      multiprocessors_(other.multiprocessors_),
      operatorHistory_(other.operatorHistory_),
      isAtJobStart_(other.isAtJobStart_),
      jobHasOptimizer_(other.jobHasOptimizer_),
      attachedLate_(other.attachedLate_),
      cpuIsUncertain_(other.cpuIsUncertain_) {
    builder.copyFrom(other.builder_);
}

template <class Payload>
void RecordDecoder::unpack(const protocol::Record& record) {
    const std::optional<Payload> whole = record.as<Payload>();
    require(whole.has_value());
    [[maybe_unused]] const Payload& payload = *whole;
    [[maybe_unused]] const std::string_view text = record.body.substr(sizeof payload);
    if constexpr (std::is_same_v<Payload, protocol::ThreadEnd> ||
                  std::is_same_v<Payload, protocol::GpuProgress>) {
        // These records give no rows. Only the code that cuts a capture into windows reads them.
    } else if constexpr (std::is_same_v<Payload, protocol::ModuleGone>) {
        symbols_.forget(payload);
    } else if constexpr (requires { symbols_.define(payload); }) {
        symbols_.define(payload);
    } else if constexpr (requires { symbols_.define(payload, text); }) {
        symbols_.define(payload, text);
    } else if constexpr (requires { censuses_.add(payload); }) {
        censuses_.add(payload);
    } else if constexpr (requires { censuses_.add(payload, text); }) {
        censuses_.add(payload, text);
    } else if constexpr (requires { handle(payload, text); }) {
        handle(payload, text);
    } else {
        handle(payload);
    }
}

template <class... Payloads>
void RecordDecoder::unpackOneOf(const protocol::Record& record) {
    require(((record.kind == Payloads::kKind && (unpack<Payloads>(record), true)) || ...));
}

void RecordDecoder::decode(const protocol::Record& record) {
    thread_ = record.thread;
    try {
        advanceClock(record.time);
        if (samples_.hasBudget() && samples_.skips(record, now_)) return;
        unpackOneOf<protocol::CallBegin, protocol::CallEnd, protocol::Memory, protocol::Tensors,
                    protocol::Launch, protocol::CudaCallEnd, protocol::GpuWork, protocol::String,
                    protocol::StackNode, protocol::ModuleCall, protocol::ModuleName, protocol::ModuleGone,
                    protocol::ThreadName, protocol::Fact, protocol::Notice, protocol::Signal, protocol::Gap,
                    protocol::Device, protocol::StepEdge, protocol::Marker, protocol::Rank, protocol::Usage,
                    protocol::PastLaunch, protocol::GpuProgress, protocol::ThreadEnd, protocol::HostSample,
                    protocol::CensusPoint, protocol::FoundOwner, protocol::FoundBlock, protocol::Share,
                    protocol::CensusEnd, protocol::Interlude, protocol::LineOrigin, protocol::CudaCall,
                    protocol::NvtxRange, protocol::GraphNode, protocol::DriverWait, protocol::Counters,
                    protocol::CollectiveLog, protocol::PythonThread, protocol::ThreadDump,
                    protocol::ThreadState, protocol::StackSample, protocol::Budget, protocol::Sampling,
                    protocol::YoungTotals>(record);
    } catch (const InvalidRow&) {
        builder_.setNotice("rejected", {{"records_rejected", {++rejected_}}});
    }
}

void RecordDecoder::skim(const protocol::Record& record) {
    const auto signal = record.as<protocol::Signal>();
    if (record.kind == Kind::CallBegin) isAtJobStart_ = false;
    if (record.kind == Kind::ThreadEnd) builder_.symbols().forgetThread(record.thread);
    if (record.kind == Kind::Gap) {
        builder_.doubtMemory();
        cpuIsUncertain_ = true;
    } else if (signal ? signal->what != protocol::Signal::Ready
                      : definesOrDescribes(record.kind) || record.kind == Kind::Memory) {
        decode(record);
    }
}

void RecordDecoder::startAt(std::int64_t agentTime, bool withStep) {
    agentTime_ = std::clamp<std::int64_t>(agentTime, 0, Store::kMaxTime);
    start();
    StepDetector& steps = builder_.calls().steps();
    steps.leaveToCaller(StepKind::Optimizer);
    if (withStep) steps.markStepStart();
}

void RecordDecoder::decodeLate(const protocol::Record& record) {
    end_ = end_.value_or(now_);
    const auto memory = record.as<Memory>();
    // A late count of retries is taken only after an OOM. After a step's end, it would include later steps.
    const bool followsOom = memory && memory->action == Memory::RetryCount &&
                            endsWithOom(builder_.store().current(), spaceOf(*memory));
    // The census of an OOM that ends the stretch comes just after it, and its owners later still.
    hasLateOom_ |= memory && memory->action == Memory::OutOfMemory;
    const auto hasOom = [](const auto& entry) { return !entry.second.ooms.empty(); };
    const bool isOfCensus =
        record.kind == Kind::CensusPoint
            ? !hasLateOom_ && std::ranges::any_of(builder_.store().current().memory, hasOom)
            : record.kind >= Kind::FoundOwner && record.kind <= Kind::CensusEnd;
    if (followsOom || isOfCensus || record.kind == Kind::GpuWork || record.kind == Kind::PastLaunch ||
        record.kind == Kind::DriverWait || record.kind == Kind::CollectiveLog ||
        record.kind == Kind::StackSample || (definesOrDescribes(record.kind) && record.kind != Kind::Notice))
        decode(record);
}

void RecordDecoder::start() {
    if (origin_) return;
    origin_ = agentTime_;
    const std::chrono::nanoseconds unixTime = std::chrono::system_clock::now().time_since_epoch();
    builder_.metadata().startUnixNs = unixTime.count() - (protocol::now() - agentTime_);
    builder_.start();
    if (isAtJobStart_) builder_.calls().steps().markJobStart();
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
    const bool isDistinct = text.starts_with(kTorchThreadPrefix);
    builder_.symbols().nameThread(thread_, name.isMain != 0 ? kMainThreadName
                                           : isDistinct ? std::string(text.substr(kTorchThreadPrefix.size()))
                                                        : "thread " + std::to_string(thread_));
}

void RecordDecoder::handle(const protocol::Fact& fact, std::string_view text) {
    if (fact.key == protocol::Fact::AllocConf) {
        builder_.metadata().allocator = settingsOfJob(text);
        return;
    }
    if (fact.key == protocol::Fact::AllocConfVariable) {
        builder_.metadata().allocConfVariable = text;
        return;
    }
    constexpr std::array kKeys{"python", "torch", "cupti"};
    require(fact.key < kKeys.size());
    builder_.metadata().versions[kKeys[fact.key]] = text;
}

void RecordDecoder::handle(const protocol::Notice& notice, std::string_view text) {
    constexpr std::array<const char*, protocol::Notice::Count> kTopics{
        notice::kOperators, "backward", "stacks", "cpu_memory", "cuda_memory", notice::kKernels,
        "inputs",           "nvml",     "heap",   "gpu_build",  "finalize",    "closed",
        notice::kCensus,    "graphs",   "names",  "threads",    "budget"};
    require(notice.topic < kTopics.size());
    if (text.empty()) return builder_.setNotice(kTopics[notice.topic], {});
    std::vector<Notice::Argument> arguments;
    const std::string_view code = protocol::PackedNotice::unpack(
        text, [&arguments](auto value) { arguments.emplace_back(std::move(value)); });
    builder_.setNotice(kTopics[notice.topic], {Notice::received(std::string(code), std::move(arguments))});
}

void RecordDecoder::handle(const protocol::Device& device, std::string_view text) {
    require(cuda(device.index).isValid() && device.capacity >= 0 && device.capacity <= Store::kMaxBytes);
    DeviceInfo& info = builder_.metadata().devices[cuda(device.index)];
    info.name = text;
    info.uuid = formatUuid(device.uuid);
    info.capacity = device.capacity;
    const auto& limits = device.multiprocessors;
    multiprocessors_[device.index] = {limits[0], limits[1], limits[2], limits[3], limits[4], limits[5]};
}

void RecordDecoder::handle(const protocol::Signal& signal) {
    switch (signal.what) {
    case protocol::Signal::Ready:
        return start();
    case protocol::Signal::Heartbeat:
        isRunning_ = hasStarted();
        samples_.advanceTo(now_);
        return builder_.advanceTo(now_);
    case protocol::Signal::OperatorsOn:
        builder_.metadata().hasOperators = true;
        return builder_.setNotice(notice::kOperators, {});
    case protocol::Signal::KernelsOn:
        builder_.metadata().hasKernels = true;
        return;
    case protocol::Signal::TorchStartsHere:
        cpuIsUncertain_ = false;
        isAtJobStart_ = true;
        if (origin_) builder_.calls().steps().markJobStart();
        return;
    case protocol::Signal::CudaStartsHere:
        return builder_.startCudaEmpty();
    case protocol::Signal::HasOptimizer:
        jobHasOptimizer_ = true;
        return;
    case protocol::Signal::AttachedLate:
        attachedLate_ = cpuIsUncertain_ = true;
        return;
    case protocol::Signal::Resumed:
        cpuIsUncertain_ = true;
        isAtJobStart_ = false;
        return builder_.forgetMemory();
    case protocol::Signal::LaunchesComeLate:
        if (!operatorHistory_) operatorHistory_.emplace();
        return;
    case protocol::Signal::CudaBlocksUnknown:
        return builder_.doubtCudaBlocks();
    case protocol::Signal::InterpreterExits:
    case protocol::Signal::ProcessIsGone:
        builder_.metadata().jobHasEnded = true;
        return;
    case protocol::Signal::ExitsWell:
    case protocol::Signal::JobFailed:
    case protocol::Signal::HangsUp:
        return;
    }
    require(false);
}

void RecordDecoder::handle(const protocol::Gap& gap) {
    // The gap cannot have begun before something that we did receive.
    const Timestamp start = std::clamp(sinceOrigin(gap.since), previousTime_, now_);
    builder_.addGap({{start, now_}, static_cast<std::int64_t>(gap.count)});
    libraryCalls_.interrupt(start);
    cpuIsUncertain_ = true;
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
                          .inputs = symbols_.inputs(call.inputs),
                          .jumpsBack = call.jumpsBack != 0};
    if (call.scope == protocol::Scope::Range) return builder_.calls().beginRange(start);
    builder_.calls().beginOperator(start, call.scope == protocol::Scope::BackwardNode);
    noteCurrentOperator();
}

void RecordDecoder::noteCurrentOperator() {
    if (operatorHistory_) operatorHistory_->add(thread_, now_, builder_.calls().currentOperator(thread_));
}

void RecordDecoder::handle(const protocol::CallEnd& call) {
    if (call.scope == protocol::Scope::Range) return builder_.calls().endRange(call.cookie, now_);
    builder_.calls().endOperator(thread_, call.cookie, now_);
    noteCurrentOperator();
}

void RecordDecoder::handle(const protocol::StepEdge& edge) {
    if (samples_.hasBudget()) return samples_.onStepEdge(edge, now_);
    if (edge.side != protocol::StepEdge::End) return;
    const StepKind kind = edge.isGiven != 0 ? StepKind::Profiler : StepKind::Optimizer;
    if (edge.isGiven != 0) builder_.metadata().stepKind = kind;
    builder_.calls().steps().leaveToCaller(kind);
    builder_.calls().steps().onCallersStep(now_);
}

void RecordDecoder::handle(const protocol::Sampling& sampling) {
    samples_.onSampling(sampling.isOn != 0, now_);
    if (sampling.isOn == 0) libraryCalls_.interrupt(now_);
}

void RecordDecoder::handle(const protocol::Interlude& interlude) {
    const StackId stack = symbols_.stack(interlude.stack);
    if (interlude.what == protocol::Interlude::Saving)
        return builder_.calls().noteStack(thread_, now_, stack);
    builder_.calls().addStage(
        {{sinceOrigin(interlude.since), now_},
         interlude.what == protocol::Interlude::Collection ? StageKind::Collection : StageKind::GraphCapture,
         stack});
}

void RecordDecoder::handle(const protocol::Marker&, std::string_view text) {
    builder_.store().add(Marker{now_, builder_.symbols().string(validUtf8(text))});
}

void RecordDecoder::handle(const protocol::Rank& rank) {
    require(rank.rank >= 0 && rank.rank < rank.worldSize);
    builder_.metadata().rank = rank.rank;
    builder_.metadata().worldSize = rank.worldSize;
}

void RecordDecoder::finish() {
    if (untimedWork_ > 0) countUntimedWork();
    samples_.finish(now_);
    builder_.store().extendTo(end_.value_or(now_));
    libraryCalls_.interrupt(builder_.store().current().range.end);
    builder_.finish();
}

} // namespace vramscope
