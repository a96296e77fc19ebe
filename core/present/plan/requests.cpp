#include "core/present/plan/requests.h"

#include <fmt/core.h>

#include <charconv>

#include "core/base/error.h"
#include "core/base/text.h"

namespace vramscope {

SizeRequest parseSizeRequest(std::string_view text) {
    const auto numberIn = [text](std::string_view part) {
        part = trimmed(part);
        std::int64_t number = 0;
        if (std::from_chars(part.begin(), part.end(), number).ptr != part.end() || number < 1 ||
            number > plan::kLargestSize)
            throw Error(fmt::format(
                "\"{}\" is not FROM:TO with whole numbers from 1 to {}, as in 8:32, 2,6:48 or 8:max.", text,
                formatCount(plan::kLargestSize)));
        return number;
    };
    SizeRequest request;
    const std::size_t colon = std::min(text.size(), text.find(':'));
    for (std::size_t start = 0; start <= colon;) {
        const std::size_t end = std::min(colon, text.find(',', start));
        request.recorded.push_back(numberIn(text.substr(start, end - start)));
        start = end + 1;
    }
    if (colon == text.size()) return request;
    request.wantsLargest = trimmed(text.substr(colon + 1)) == "max";
    if (!request.wantsLargest) request.wanted = numberIn(text.substr(colon + 1));
    return request;
}

std::vector<plan::Run> runsOf(std::span<const RecordingPtr> recordings, const SizeRequest& batch,
                              const SizeRequest& sequence) {
    const std::size_t stated = std::max(batch.recorded.size(), sequence.recorded.size());
    const std::size_t count = std::max(recordings.size(), stated);
    const auto isWrong = [count](std::size_t values) { return values > 1 && values != count; };
    if (isWrong(recordings.size()) || isWrong(batch.recorded.size()) || isWrong(sequence.recorded.size()) ||
        (recordings.size() > 1 && stated < 2))
        throw Error(
            fmt::format("Give the recorded batch size or sequence length of each file, in their order, as in "
                        "--batch 2,6:48. There {} {}.",
                        recordings.size() == 1 ? "is" : "are", formatCount(std::ssize(recordings), "file")));
    std::vector<plan::Run> runs;
    for (std::size_t i = 0; i < count; ++i) {
        const auto of = [i](const SizeRequest& sizes) {
            return sizes.recorded.empty() ? 0 : sizes.recorded[i % sizes.recorded.size()];
        };
        runs.push_back({recordings[i % recordings.size()].get(), {of(batch), of(sequence)}});
    }
    return runs;
}

} // namespace vramscope
