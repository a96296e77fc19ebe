#pragma once

#include <utility>

#include "capture/host/agent_symbols.h"
#include "capture/protocol/ring.h"
#include "core/ingest/occupancy.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

/// Feeds the agent's records to a builder. A record that makes no sense is counted and skipped.
class RecordDecoder {
public:
    explicit RecordDecoder(RecordingBuilder& builder) : builder_(builder), symbols_(builder.symbols()) {}

    void decode(const protocol::Record& record);
    /// No more records will come. `unreported` is what the ring lost after the last.
    void finish(const protocol::Gap& unreported);

    /// The recording's start on the agent's clock, once the agent has sent the state at attach.
    std::optional<std::int64_t> origin() const { return origin_; }
    bool jobHasOptimizer() const { return jobHasOptimizer_; }
    bool takeNeedForNames() { return symbols_.takeNeedForNames(); }
    bool takeNeedForBaselines() { return std::exchange(needsBaselines_, false); }

private:
    template <class Payload>
    void unpack(const protocol::Record& record);

    void handle(const protocol::ThreadName& name, std::string_view text);
    void handle(const protocol::Fact& fact, std::string_view text);
    void handle(const protocol::Notice& notice, std::string_view text);
    void handle(const protocol::Device& device, std::string_view text);
    void handle(const protocol::Signal& signal);
    void handle(const protocol::Gap& gap);
    void handle(const protocol::CallBegin& call);
    void handle(const protocol::CallEnd& call);
    void handle(const protocol::Memory& memory);
    void handle(const protocol::Launch& launch);
    void handle(const protocol::GpuWork& work);

    void advanceClock(std::int64_t agentTime);
    Timestamp sinceOrigin(std::int64_t agentTime) const;
    StringId demangled(StringId name);

    RecordingBuilder& builder_;
    AgentSymbols symbols_;
    std::optional<std::int64_t> origin_;
    std::int64_t agentTime_ = 0;
    Timestamp now_ = 0;
    Timestamp previousTime_ = 0;
    ThreadId thread_ = 0;
    std::map<StringId, StringId> kernelNames_;
    std::map<std::int64_t, Multiprocessors> multiprocessors_; // By device.
    std::int64_t rejected_ = 0;
    bool needsBaselines_ = false;
    bool jobHasOptimizer_ = false;
    bool attachedLate_ = false;
    bool cpuIsUncertain_ = false; // And we have yet to say so.
};

} // namespace vramscope
