#include "core/formats/trace/collector.h"

namespace vramscope::trace {

std::uint32_t Collector::addThread(const Thread& thread) {
    const auto [entry, isNew] =
        threadNumbers_.try_emplace({thread.process, thread.thread}, whole_.threads.size());
    if (isNew) whole_.threads.push_back(thread);
    if (thread.name) whole_.threads[entry->second].name = thread.name;
    return entry->second;
}

void Collector::add(Trace& piece) {
    threads_.clear();
    for (const Thread& thread : piece.threads) threads_.push_back(addThread(thread));
    for (std::vector<Call>& run : piece.runs) {
        for (Call& call : run) {
            call.thread = threads_[call.thread];
            if (call.kind == CallKind::Memory) call.number += static_cast<std::int64_t>(whole_.memory.size());
        }
        calls_ += run.size();
        whole_.runs.push_back(std::move(run));
    }
    for (Work& work : piece.work) {
        if (work.collective != 0) work.collective += whole_.collectives.size();
    }
    const auto append = [this](auto& rows, auto& more) {
        for (auto& row : more) {
            row.thread = threads_[row.thread];
            rows.append(row);
        }
    };
    append(whole_.work, piece.work);
    append(whole_.flows, piece.flows);
    append(whole_.spans, piece.spans);
    for (const MemoryChange& change : piece.memory) whole_.memory.append(change);
    std::ranges::copy(piece.collectives, std::back_inserter(whole_.collectives));
    std::ranges::copy(piece.markers, std::back_inserter(whole_.markers));
    std::ranges::copy(piece.processes, std::back_inserter(whole_.processes));
    if (piece.capture) whole_.capture = piece.capture->united(whole_.capture.value_or(*piece.capture));
    if (piece.accelerator != DeviceKind::Cuda) whole_.accelerator = piece.accelerator;
    whole_.tally += piece.tally;
    whole_.unread += piece.unread;
}

std::uint64_t Collector::bytes() const {
    const auto bytesOf = [](const auto&... rows) { return ((rows.size() * sizeof(rows[0])) + ...); };
    return calls_ * sizeof(Call) + bytesOf(whole_.work, whole_.memory, whole_.flows, whole_.spans,
                                           whole_.markers, whole_.collectives, whole_.processes);
}

} // namespace vramscope::trace
