#include "core/ingest/recording_builder.h"

namespace vramscope {

MemoryLedger& RecordingBuilder::memory(MemorySpace space) {
    const auto [entry, isNew] = ledgers_.try_emplace(space, store_, space);
    if (isNew && !space.isHost() && space.allocator == Allocator::Torch && cudaStartedEmpty_)
        entry->second.markEmpty();
    if (isNew && started_) entry->second.start();
    if (isNew) entry->second.fold(foldsMemory_);
    return entry->second;
}

void RecordingBuilder::copyFrom(const RecordingBuilder& other) {
    metadata() = other.store_.current().metadata;
    symbols_.copyFrom(other.symbols_);
    for (const auto& [space, ledger] : other.ledgers_) ledgers_.try_emplace(space, store_, ledger);
    cudaStartedEmpty_ = other.cudaStartedEmpty_;
}

void RecordingBuilder::start() {
    started_ = true;
    for (auto& [space, ledger] : ledgers_) ledger.start();
}

void RecordingBuilder::startCudaEmpty() {
    cudaStartedEmpty_ = true;
    std::erase_if(ledgers_, [](const auto& entry) {
        return !entry.first.isHost() && entry.first.allocator == Allocator::Torch;
    });
}

void RecordingBuilder::addGap(const Gap& gap) {
    store_.add(gap);
    calls_.markGap(gap.range.start);
    doubtMemory();
}

void RecordingBuilder::doubtMemory() {
    for (auto& [space, ledger] : ledgers_) ledger.markGap();
    cudaStartedEmpty_ = false;
}

void RecordingBuilder::doubtCudaBlocks() {
    for (auto& [space, ledger] : ledgers_) {
        if (!space.isHost()) ledger.markGap();
    }
    cudaStartedEmpty_ = false;
}

void RecordingBuilder::forgetMemory() {
    if (!started_) ledgers_.clear();
    doubtMemory();
}

void RecordingBuilder::foldMemory(bool isOn) {
    foldsMemory_ = isOn;
    for (auto& [space, ledger] : ledgers_) ledger.fold(isOn);
}

void RecordingBuilder::writeMemoryTotals(Timestamp time) {
    for (auto& [space, ledger] : ledgers_) ledger.writeTotals(time);
}

void RecordingBuilder::settleMemory(Timestamp time) {
    for (auto& [space, ledger] : ledgers_) ledger.settle(time);
}

void RecordingBuilder::advanceTo(Timestamp now) {
    store_.extendTo(now);
    gpu_.flush();
    calls_.advanceTo(now);
}

void RecordingBuilder::finish() {
    gpu_.flush();
    for (auto& [space, ledger] : ledgers_) ledger.abandonBaseline();
    calls_.finish(store_.current().range.end);
}

} // namespace vramscope
