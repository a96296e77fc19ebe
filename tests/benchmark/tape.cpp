#include "tests/benchmark/tape.h"

#include <set>

#include "capture/host/session/agent_feed.h"
#include "capture/host/session/attach.h"
#include "capture/host/session/kernel_stopper.h"
#include "core/base/text.h"

namespace vramscope::testing {

using protocol::Kind;

std::vector<Taped> tape(pid_t job, const protocol::Plan& plan, RecordingBuilder& builder,
                        RecordDecoder& decoder, const std::function<bool(std::span<const Taped>)>& goesOn) {
    std::vector<Taped> records;
    KernelStopper stopper;
    AgentFeed feed(connectToAgent(requireAttachable(job), {}), CaptureLevel::Operators, plan,
                   [&](const protocol::Record& record) {
                       decoder.decode(record);
                       stopper.observe(record);
                       records.push_back({record, std::string(record.body)});
                   });
    builder.metadata() = feed.metadata();
    while (goesOn(records)) {
        if (!feed.pump(5)) throw Error("The job has ended.");
        for (const std::uint64_t module : decoder.takeUnnamedModules()) feed.askForName(module);
        if (stopper.isDue()) feed.send({protocol::Command::StopKernels});
    }
    return records;
}

std::vector<Taped> cut(std::span<const Taped> tape, std::size_t first, std::size_t end) {
    std::vector<Taped> part;
    std::set<std::uint32_t> launches;
    for (std::size_t index = first; index < tape.size(); ++index) {
        const protocol::Record record = tape[index].record();
        if (const auto work = record.as<protocol::GpuWork>()) {
            if (!launches.contains(work->correlation)) continue;
            part.push_back(tape[index]);
            part.back().head.time = std::min(record.time, tape[end - 1].head.time);
        } else if (index < end) {
            if (const auto launch = record.as<protocol::Launch>()) launches.insert(launch->correlation);
            part.push_back(tape[index]);
        }
    }
    return part;
}

template <class Payload, class Adjust>
void Player::write(const Taped& taped, const Adjust& adjust) {
    Payload payload = taped.record().as<Payload>().value();
    adjust(payload);
    // The host's own records have no time.
    writer_.write(taped.head.thread, taped.head.time != 0 ? taped.head.time + shift.time : 0, payload);
}

void Player::play(const Taped& taped) {
    using namespace protocol;
    const auto asItIs = [](auto&) {};
    const auto moveTime = [this](auto& sample) { sample.time += shift.time; };
    switch (taped.head.kind) {
    case Kind::CallBegin:
        return write<CallBegin>(taped, asItIs);
    case Kind::CallEnd:
        return write<CallEnd>(taped, asItIs);
    case Kind::Memory:
        return write<Memory>(taped, asItIs);
    case Kind::CudaCall:
        return write<protocol::CudaCall>(taped, asItIs);
    case Kind::CudaCallEnd:
        return write<CudaCallEnd>(taped, asItIs);
    case Kind::Signal:
        return write<Signal>(taped, asItIs);
    case Kind::Sampling:
        return write<Sampling>(taped, asItIs);
    case Kind::YoungTotals:
        return write<YoungTotals>(taped, asItIs);
    case Kind::Usage:
        return write<Usage>(taped, moveTime);
    case Kind::HostSample:
        return write<protocol::HostSample>(taped, moveTime);
    case Kind::Launch:
        return write<protocol::Launch>(taped, [this](auto& launch) { launch.correlation += shift.launches; });
    case Kind::GpuProgress:
        return write<GpuProgress>(taped, [this](auto& progress) { progress.completeBefore += shift.time; });
    case Kind::GpuWork:
        return write<protocol::GpuWork>(taped, [this](auto& work) {
            work.correlation += shift.launches;
            work.start += shift.time;
            work.end += shift.time;
        });
    case Kind::StepEdge:
        return write<StepEdge>(taped, [this](auto& edge) {
            edge.done += shift.steps;
            edge.cost += shift.cost;
        });
    case Kind::Counters: {
        DeviceCounters row;
        std::memcpy(&row, taped.body.data() + sizeof(Counters), sizeof row);
        moveTime(row);
        writer_.write(0, 0, taped.record().as<Counters>().value(), bytesOf(row));
        return;
    }
    default:
        return;
    }
}

void Player::flush() {
    while (const auto record = reader_.read()) decoder_.decode(*record);
}

std::string ownMemory(std::string_view key) {
    const std::string status = readFile("/proc/self/status").value_or("");
    return formatBytes(std::stoll(status.substr(status.find(key) + key.size())) * 1024);
}

} // namespace vramscope::testing
