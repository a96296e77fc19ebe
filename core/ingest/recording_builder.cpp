#include "core/ingest/recording_builder.h"

namespace vramscope {

MemoryLedger& RecordingBuilder::memory(int device) {
    const auto [entry, isNew] = ledgers_.try_emplace(device, store_, device);
    if (isNew && device != kCpu && cudaStartedEmpty_) entry->second.markEmpty();
    if (isNew && started_) entry->second.start();
    return entry->second;
}

void RecordingBuilder::start() {
    started_ = true;
    for (auto& [device, ledger] : ledgers_) ledger.start();
}

void RecordingBuilder::startCudaEmpty() {
    cudaStartedEmpty_ = true;
    std::erase_if(ledgers_, [](const auto& entry) { return entry.first != kCpu; });
}

void RecordingBuilder::setNotice(const std::string& topic, std::string text) {
    if (text.empty()) {
        metadata().notices.erase(topic);
    } else {
        metadata().notices[topic] = std::move(text);
    }
}

void RecordingBuilder::addGap(const Gap& gap) {
    store_.add(gap);
    calls_.markGap(gap.range.start);
    for (auto& [device, ledger] : ledgers_) ledger.markGap();
    cudaStartedEmpty_ = false;
}

void RecordingBuilder::advanceTo(Timestamp now) {
    store_.extendTo(now);
    gpu_.flush();
    calls_.advanceTo(now);
}

void RecordingBuilder::finish() {
    gpu_.flush();
    for (auto& [device, ledger] : ledgers_) ledger.abandonBaseline();
    calls_.finish(store_.current().range.end);
}

} // namespace vramscope
