#include "core/torch/collectives.h"

#include <algorithm>
#include <charconv>

#include "core/base/text.h"

namespace vramscope {

std::string_view withoutBackend(std::string_view name) {
    return name.substr(name.rfind(':') + 1);
}

CollectiveKind collectiveKindOf(std::string_view name) {
    using enum CollectiveKind;
    // The first that matches counts, since NCCL's barrier is an "all_reduce_barrier".
    constexpr std::array<std::pair<std::string_view, CollectiveKind>, 11> kWords{
        {{"barrier", Barrier},
         {"allreduce", AllReduce},
         {"allgather", AllGather},
         {"reducescatter", ReduceScatter},
         {"alltoall", AllToAll},
         {"broadcast", Broadcast},
         {"reduce", Reduce},
         {"gather", Gather},
         {"scatter", Scatter},
         {"send", Send},
         {"recv", Receive}}};
    std::string plain = lowerCase(withoutBackend(name));
    std::erase(plain, '_');
    for (const auto& [word, kind] : kWords) {
        if (contains(plain, word)) return kind;
    }
    return Other;
}

bool needsAllRanks(CollectiveKind kind) {
    return kind <= CollectiveKind::AllToAll || kind == CollectiveKind::Barrier;
}

bool needsEqualInputs(std::string_view name) {
    const CollectiveKind kind = collectiveKindOf(name);
    if (contains(name, "sparse")) return false;
    return kind == CollectiveKind::AllReduce || kind == CollectiveKind::Broadcast ||
           kind == CollectiveKind::Reduce ||
           (kind <= CollectiveKind::ReduceScatter && contains(name, "_base"));
}

std::optional<std::int64_t> peerInName(std::string_view name) {
    const std::size_t arrow = std::min(name.find("->"), name.find("<-"));
    std::uint32_t peer = 0;
    if (arrow == std::string_view::npos ||
        std::from_chars(name.data() + arrow + 2, name.end(), peer).ec != std::errc())
        return std::nullopt;
    return peer;
}

std::optional<double> busFactorOf(CollectiveKind kind, std::int64_t groupSize) {
    if (kind == CollectiveKind::Send || kind == CollectiveKind::Receive) return 1;
    if (groupSize < 2 || kind == CollectiveKind::Barrier || kind == CollectiveKind::Other)
        return std::nullopt;
    if (kind == CollectiveKind::Broadcast || kind == CollectiveKind::Reduce) return 1;
    const double others = static_cast<double>(groupSize - 1) / static_cast<double>(groupSize);
    return kind == CollectiveKind::AllReduce ? 2 * others : others;
}

ElementType elementTypeNamed(std::string_view scalarType) {
    constexpr std::array<std::string_view, kElementTypes.size()> kNames{"Byte",
                                                                        "Char",
                                                                        "Short",
                                                                        "Int",
                                                                        "Long",
                                                                        "Half",
                                                                        "Float",
                                                                        "Double",
                                                                        "ComplexHalf",
                                                                        "ComplexFloat",
                                                                        "ComplexDouble",
                                                                        "Bool",
                                                                        "QInt8",
                                                                        "QUInt8",
                                                                        "QInt32",
                                                                        "BFloat16",
                                                                        "QUInt4x2",
                                                                        "QUInt2x4",
                                                                        "Bits1x8",
                                                                        "Bits2x4",
                                                                        "Bits4x2",
                                                                        "Bits8",
                                                                        "Bits16",
                                                                        "Float8_e5m2",
                                                                        "Float8_e4m3fn",
                                                                        "Float8_e5m2fnuz",
                                                                        "Float8_e4m3fnuz",
                                                                        "UInt16",
                                                                        "UInt32",
                                                                        "UInt64"};
    return elementTypeOf(static_cast<int>(std::ranges::find(kNames, scalarType) - kNames.begin()));
}

std::string rankListText(std::span<const std::int64_t> ranks, std::string_view separator) {
    std::vector<std::string> parts;
    for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
        while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
        if (last == first + 1) last = first;
        parts.push_back(std::to_string(ranks[first]) +
                        (last > first ? "-" + std::to_string(ranks[last]) : ""));
    }
    return joined(parts, separator);
}

std::vector<std::int64_t> parseRankList(std::string_view text) {
    constexpr std::uint32_t kMostRanks = 1'000'000;
    std::vector<std::int64_t> ranks;
    for (const char* next = text.begin(); next != text.end();) {
        if (contains("[], ", {next, 1})) {
            ++next;
            continue;
        }
        std::uint32_t first = 0;
        auto parsed = std::from_chars(next, text.end(), first);
        std::uint32_t last = first;
        if (parsed.ec == std::errc() && parsed.ptr != text.end() && *parsed.ptr == '-')
            parsed = std::from_chars(parsed.ptr + 1, text.end(), last);
        if (parsed.ec != std::errc() || last < first || last >= kMostRanks || ranks.size() >= kMostRanks)
            return {};
        for (std::int64_t rank = first; rank <= last; ++rank) ranks.push_back(rank);
        next = parsed.ptr;
    }
    return ranks;
}

} // namespace vramscope
