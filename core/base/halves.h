#pragma once

#include <utility>

#include "core/base/worker_pool.h"

namespace vramscope {

/// Gives what `work(first, end)` returns for each half of `count` rows. Where those are many, the halves are
/// done side by side.
template <class Work>
auto inHalves(std::size_t count, const Work& work) {
    constexpr std::size_t kFewestForThread = 200'000;
    if (count < kFewestForThread) return std::pair{work(0, count / 2), work(count / 2, count)};
    WorkerPool helper(1);
    auto late = helper.run([&] { return work(count / 2, count); });
    auto early = work(0, count / 2);
    return std::pair{std::move(early), late.get()};
}

} // namespace vramscope
