#pragma once

#include <map>
#include <string>

#include "capture/protocol/heap_graph.h"

namespace vramscope::census {

/// How much of its storage a tensor shows. All of it where that is unknown.
std::int64_t bytesOf(const protocol::heap::Tensor& tensor, const protocol::heap::Storage& storage);

/// Sums up the types and shapes of one owner's tensors.
class ShapeTally {
public:
    void add(const protocol::heap::Tensor& tensor, std::int64_t bytes);
    /// Those with the most bytes: "190 × f32[64,256], i64[8], …".
    std::string text() const;

private:
    struct Total {
        std::int64_t tensors = 0, bytes = 0;
    };

    std::map<std::string, Total> totals_;
};

} // namespace vramscope::census
