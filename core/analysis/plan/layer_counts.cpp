#include "core/analysis/plan/layer_counts.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace vramscope::plan {

std::optional<EqualLayers> firstEqualLayers(std::span<const std::int64_t> weights) {
    constexpr std::size_t kMostInLayer = 200, kGoodPartOneIn = 4;
    std::optional<EqualLayers> best;
    std::size_t earliest = SIZE_MAX;
    for (std::size_t period = 1; period <= std::min(kMostInLayer, weights.size() / 2); ++period) {
        for (std::size_t start = 0, end = period; start < earliest && end < weights.size();
             start = ++end - period) {
            while (end < weights.size() && weights[end] == weights[end - period]) ++end;
            if (end - start < std::max(2 * period, weights.size() / kGoodPartOneIn)) continue;
            earliest = start;
            best = {static_cast<std::int64_t>(period), static_cast<std::int64_t>((end - start) / period)};
        }
    }
    return best;
}

// Networks halve the resolution as they double the channels, so activations fall with the root of a kernel's
// size.
double convolutionsLeft(std::span<const std::int64_t> weights, std::size_t done, std::size_t inPattern) {
    constexpr std::int64_t kTimesLargerThanVector = 16;
    std::vector<std::int64_t> kernels(weights.begin(), weights.end());
    if (kernels.empty() || inPattern == 0) return 0;
    std::ranges::sort(kernels);
    const std::int64_t smallest = kernels[kernels.size() / 4] * kTimesLargerThanVector;
    kernels.clear();
    std::ranges::copy_if(weights, std::back_inserter(kernels),
                         [smallest](std::int64_t size) { return size >= smallest; });
    if (kernels.empty()) return static_cast<double>(weights.size()) / static_cast<double>(inPattern);
    done = std::min(done, kernels.size());
    const auto pattern =
        static_cast<double>(std::ranges::max(std::span(kernels).first(done).last(std::min(done, inPattern))));
    double left = 0;
    for (const std::int64_t kernel : std::span(kernels).subspan(done))
        left += std::min(1.0, std::sqrt(pattern / static_cast<double>(kernel)));
    return left / static_cast<double>(inPattern);
}

} // namespace vramscope::plan
