#pragma once

#include <utility>

#include "capture/host/decode/agent_symbols.h"
#include "capture/host/decode/census_decoder.h"
#include "capture/host/decode/collective_decoder.h"
#include "capture/host/decode/library_calls.h"
#include "capture/host/decode/operator_history.h"
#include "capture/host/decode/sample_decoder.h"
#include "capture/protocol/ring.h"
#include "core/ingest/occupancy.h"
#include "core/ingest/recording_builder.h"

namespace vramscope {

/// Feeds the agent's records to a builder. A record that makes no sense is counted and skipped.
class RecordDecoder {
public:
    explicit RecordDecoder(RecordingBuilder& builder) : builder_(builder), symbols_(builder.symbols()) {}

    /// Continues from `other`, on which only skim() may have been called. `builder` must be empty.
    RecordDecoder(const RecordDecoder& other, RecordingBuilder& builder);

    void decode(const protocol::Record& record);
    /// No more records will come.
    void finish();

    // To record only a stretch of the records: skim() those before it, call startAt(), decode() those in it,
    // and decodeLate() those after it.
    /// Takes only what lasts: definitions, facts and the state of memory.
    void skim(const protocol::Record& record);
    void startAt(std::int64_t agentTime, bool withStep);
    /// Takes only what arrives late: names, kernels and counters.
    void decodeLate(const protocol::Record& record);

    /// Whether the agent has sent the state at attach.
    bool hasStarted() const { return origin_.has_value(); }
    /// Whether the agent has also turned on every source.
    bool isRunning() const { return isRunning_; }
    bool jobHasOptimizer() const { return jobHasOptimizer_; }
    std::vector<std::uint64_t> takeUnnamedModules() { return symbols_.takeUnnamedModules(); }

private:
    static void require(bool condition) {
        if (!condition) throw InvalidRow("a malformed record");
    }

    template <class Payload>
    void unpack(const protocol::Record& record);
    template <class... Payloads>
    void unpackOneOf(const protocol::Record& record);

    void handle(const protocol::ThreadName& name, std::string_view text);
    void handle(const protocol::Fact& fact, std::string_view text);
    void handle(const protocol::Notice& notice, std::string_view text);
    void handle(const protocol::Device& device, std::string_view text);
    void handle(const protocol::Signal& signal);
    void handle(const protocol::Gap& gap);
    void handle(const protocol::CallBegin& call);
    void handle(const protocol::CallEnd& call);
    void handle(const protocol::Tensors& tensors, std::string_view items);
    void handle(const protocol::Memory& memory);
    void handle(const protocol::Launch& launch);
    void handle(const protocol::PastLaunch& launch);
    void handle(const protocol::GpuWork& work);
    void handle(const protocol::StepEdge& edge);
    void handle(const protocol::Budget& budget) { samples_.begin(budget); }
    void handle(const protocol::Sampling& sampling);
    void handle(const protocol::YoungTotals& totals);
    void handle(const protocol::Interlude& interlude);
    void handle(const protocol::Marker& marker, std::string_view text);
    void handle(const protocol::Rank& rank);
    void handle(const protocol::Usage& usage);
    void handle(const protocol::HostSample& sample);
    void handle(const protocol::CensusPoint& point);
    void handle(const protocol::CudaCall& call);
    void handle(const protocol::CudaCallEnd& end);
    void handle(const protocol::NvtxRange& range);
    void handle(const protocol::GraphNode& node);
    void handle(const protocol::DriverWait& wait);
    void handle(const protocol::Counters& counters, std::string_view row);
    void handle(const protocol::CollectiveLog& part, std::string_view bytes);
    void handle(const protocol::PythonThread& thread, std::string_view name);
    void handle(const protocol::ThreadDump& dump);
    void handle(const protocol::ThreadState& thread);
    void handle(const protocol::StackSample& sample);

    void start();
    void advanceClock(std::int64_t agentTime);
    Timestamp sinceOrigin(std::int64_t agentTime) const;
    /// For times on the agent's clock. It is empty if they lie outside the recording.
    TimeRange recordedPartOf(std::int64_t start, std::int64_t end) const;
    void noteCurrentOperator();
    void countUntimedWork();
    StringId demangled(StringId name);

    RecordingBuilder& builder_;
    AgentSymbols symbols_;
    CensusDecoder censuses_{builder_};
    LibraryCalls libraryCalls_{builder_};
    CollectiveDecoder collectives_{builder_};
    SampleDecoder samples_{builder_};
    std::optional<std::int64_t> origin_;
    std::int64_t agentTime_ = 0;
    Timestamp now_ = 0;
    Timestamp previousTime_ = 0;
    ThreadId thread_ = 0;
    std::map<StringId, StringId> kernelNames_;
    std::unordered_map<std::uint64_t, std::pair<StringId, StackId>> graphNodes_; // Each one's operator.
    std::map<ThreadId, StringId> pythonThreads_;                                 // Their names.
    ThreadDumpId dump_;
    std::map<std::int64_t, Multiprocessors> multiprocessors_; // By device.
    std::optional<OperatorHistory> operatorHistory_;          // It is kept only once launches come late.
    std::int64_t rejected_ = 0, untimedWork_ = 0, timedWork_ = 0;
    std::optional<Timestamp> end_;
    bool hasLateOom_ = false;
    bool isRunning_ = false;
    bool isAtJobStart_ = false;
    bool jobHasOptimizer_ = false;
    bool attachedLate_ = false;
    bool cpuIsUncertain_ = false; // The next CPU memory event brings a notice that totals are an estimate.
};

} // namespace vramscope
