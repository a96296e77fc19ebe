#include "capture/host/session/receiver.h"

#include "capture/host/session/step_limit.h"

namespace vramscope {

Receiver::Receiver(Peer peer, CaptureLevel level)
    : feed_(std::move(peer), level, {}, [this](const protocol::Record& record) {
          decoder_.decode(record);
          for (const std::uint64_t module : decoder_.takeUnnamedModules()) feed_.askForName(module);
      }) {
    builder_.metadata() = feed_.metadata();
}

void Receiver::finish() {
    if (std::exchange(finished_, true)) return;
    feed_.finish();
    decoder_.finish();
}

bool Receiver::holdsSteps(std::size_t count) {
    return holdsSettledSteps(store().current(), count, decoder_.jobHasOptimizer());
}

} // namespace vramscope
