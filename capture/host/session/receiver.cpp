#include "capture/host/session/receiver.h"

#include "capture/host/session/step_limit.h"

namespace vramscope {

Receiver::Receiver(UniqueFd socket, CaptureLevel level)
    : feed_(std::move(socket), level, {}, [this](const protocol::Record& record) {
          decoder_.decode(record);
          if (decoder_.takeNeedForNames()) feed_.askForNames();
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
