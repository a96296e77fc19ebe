// What the names in torch.distributed's records mean.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/torch/element_types.h"

namespace vramscope {

enum class CollectiveKind : std::uint8_t {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    Barrier,
    Send,
    Receive,
    Other,
};

/// For any of PyTorch's spellings, such as "nccl:_all_gather_base" and "allgather".
CollectiveKind collectiveKindOf(std::string_view name);
/// "all_reduce" for "nccl:all_reduce".
std::string_view withoutBackend(std::string_view name);

/// Whether it can end on one rank only once all have called it. The root of a broadcast may go on sooner.
bool needsAllRanks(CollectiveKind kind);
/// Whether all ranks must give it the same sizes and types.
bool needsEqualInputs(std::string_view name);
/// The other's place in the group, from "nccl:send 0->3" or "nccl:recv 0<-3".
std::optional<std::int64_t> peerInName(std::string_view name);
/// The bytes that each link carries for a byte of the message, as nccl-tests reckons bus bandwidth.
std::optional<double> busFactorOf(CollectiveKind kind, std::int64_t groupSize);

/// For a name of c10::ScalarType, such as "BFloat16".
ElementType elementTypeNamed(std::string_view scalarType);

/// "0-3,8"
std::string rankListText(std::span<const std::int64_t> ranks, std::string_view separator = ",");
/// Reads that, or a list as Python prints it. Empty if it is neither, or has more than a million ranks.
std::vector<std::int64_t> parseRankList(std::string_view text);

} // namespace vramscope
