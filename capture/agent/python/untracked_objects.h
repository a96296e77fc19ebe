// Decides which objects a census follows although Python's collector does not track them.
//
// Those are NumPy's arrays, whose base may be a tensor; tuples and dicts with nothing but arrays, numbers and
// strings in them; and named results such as that of topk(). Most are data, of which a job may have millions,
// and a collection never looks inside them. So looks that find nothing are rationed.
#pragma once

#include <unordered_set>
#include <vector>

#include "capture/agent/python/raw_objects.h"

namespace vramscope::agent {

class UntrackedObjects {
public:
    /// `torchType` is one of PyTorch's whose instances are not tracked, or 0.
    explicit UntrackedObjects(raw::Address torchType);

    bool mayHoldTensors(raw::Address object) const {
        const raw::Address type = raw::typeOf(object);
        return raw::hasFlag(type, python_layout::kIsCollected) || type == arrayType_ || type == torchType_;
    }
    bool isArray(raw::Address object) const { return raw::typeOf(object) == arrayType_; }
    /// How many objects an array holds that are worth following.
    std::size_t objectsIn(raw::Address array) const;

    /// The offers that follow are of what another object refers to.
    void beginHolder() {
        ++ration_;
        missesLeft_ = kMissesInARow;
    }
    /// Whether an untracked object leads on. If so, `take` gives it, once.
    bool offer(raw::Address object);
    bool isEmpty() const { return waiting_.empty(); }
    raw::Address take();
    /// How many offers were turned down without a look at all their items.
    std::int64_t skipped() const { return skipped_; }

private:
    static constexpr int kMissesInARow = 256;
    static constexpr std::int64_t kHoldersPerLook = 4;
    /// PyTorch, transformers and Lightning take three quarters of these.
    static constexpr std::int64_t kLooksAtStart = 600'000;

    bool leadsOn(raw::Address object, int& looks) const;

    raw::Address torchType_, arrayType_, tupleType_, dictType_;
    std::ptrdiff_t tupleItems_;
    std::int64_t ration_ = kLooksAtStart * kHoldersPerLook;
    std::int64_t skipped_ = 0;
    int missesLeft_ = kMissesInARow;
    std::vector<raw::Address> waiting_;
    std::unordered_set<raw::Address> shared_; // Those taken that have several references.
};

} // namespace vramscope::agent
