// Tells from a file's path which rank and iteration it is of. The layouts:
//
//   Cosmos, ours  iteration_10/rank3_trace.json.gz, iteration_10/rank3.vrs
//   lingua        profile_CPU_CUDA_000104/rank03_host_77.1700000000.pt.trace.json.gz
//                 and 000102_rank03_host_77.html
//   vllm-omni     stage_0_rank3.json.gz, perhaps beside stage_0_rank3.json
//   TensorBoard   host_77.1700000000.pt.trace.json, one for each time that the schedule came round
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace vramscope {

struct RankFileName {
    std::optional<std::int64_t> rank, iteration;
    bool isAtExit = false; // From iteration_N_exit.
    bool isAtStall = false;
    /// What its fellow ranks' paths share with it.
    std::string series;
    /// Which process wrote it, for a file that gives no rank.
    std::string worker;
    std::string timestamp;
};

/// `path` is relative to the folder that was opened.
RankFileName parseRankFileName(const std::string& path);

} // namespace vramscope
