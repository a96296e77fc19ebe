#pragma once

#include "core/store/store.h"

namespace vramscope {

/// What makes a live recording grow. For one thread.
class LiveSource {
public:
    virtual ~LiveSource() = default;

    /// Reads what has arrived, and waits for more if that was little. False once no more will come.
    virtual bool pump(int waitMilliseconds) = 0;
    /// Detaches if need be, reads the rest and completes the recording.
    virtual void finish() = 0;

    /// Whether the state at attach has arrived.
    virtual bool hasStarted() const = 0;
    /// Whether it is time to detach, for a capture of `count` whole steps.
    virtual bool holdsSteps(std::size_t count) = 0;
    virtual Store& store() = 0;
    /// Its rows turn up later. Does nothing if censuses are off.
    virtual void askForCensus(CensusReason reason) = 0;
};

} // namespace vramscope
