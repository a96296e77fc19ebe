#include "capture/host/session/threads_only.h"

#include "capture/host/decode/record_decoder.h"
#include "capture/host/threads/thread_sampler.h"
#include "core/base/notice_codes.h"

namespace vramscope {

RecordingPtr threadsOnly(const ProcessInfo& process, const std::string& reason) {
    RecordingBuilder builder;
    builder.metadata() = {
        .command = process.command, .pid = process.pid, .rank = process.rank, .worldSize = process.worldSize};
    builder.setNotice("threads", {{"threads_only", {reason}}});
    RecordDecoder decoder(builder);
    decoder.startAt(protocol::now(), false);
    ThreadSampler sampler(process, {});
    sampler.findWorkers();
    sampler.dump();
    for (const auto& [kind, body] : sampler.takeNotes()) decoder.decode({kind, 0, 0, body});
    decoder.finish();
    return builder.store().snapshot();
}

} // namespace vramscope
