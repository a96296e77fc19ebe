#pragma once

#include <map>

#include "core/ingest/call_tracker.h"
#include "core/ingest/gpu_linker.h"
#include "core/ingest/memory_ledger.h"

namespace vramscope {

/// Turns events into a recording. For one thread; others read snapshots.
class RecordingBuilder {
public:
    Store& store() { return store_; }
    Metadata& metadata() { return store_.metadata(); }
    Symbols& symbols() { return symbols_; }
    CallTracker& calls() { return calls_; }
    GpuLinker& gpu() { return gpu_; }
    MemoryLedger& memory(MemorySpace space);

    /// Takes over the state of a builder that has not started. This builder must be empty.
    void copyFrom(const RecordingBuilder& other);
    /// Time 0. Memory events before it only shape the state that the recording starts from.
    void start();
    /// Every CUDA device is known to be empty now.
    void startCudaEmpty();
    void setNotice(const std::string& topic, std::vector<Notice> said) {
        metadata().setNotice(topic, std::move(said));
    }

    void addGap(const Gap& gap);
    /// Memory events were lost. Before the start, that is all that a gap means.
    void doubtMemory();
    /// From here on, only the totals of the CUDA devices are certain.
    void doubtCudaBlocks();
    /// Before the start: nothing that is known of memory holds any longer.
    void forgetMemory();
    /// These pass a budget's moments on to every ledger.
    void foldMemory(bool isOn);
    void writeMemoryTotals(Timestamp time);
    void settleMemory(Timestamp time);
    /// All events up to `now` have been given, apart from GPU work.
    void advanceTo(Timestamp now);
    void finish();

private:
    Store store_;
    Symbols symbols_{store_};
    CallTracker calls_{store_, symbols_};
    GpuLinker gpu_{store_, symbols_};
    std::map<MemorySpace, MemoryLedger> ledgers_;
    bool started_ = false, foldsMemory_ = false;
    bool cudaStartedEmpty_ = false;
};

} // namespace vramscope
