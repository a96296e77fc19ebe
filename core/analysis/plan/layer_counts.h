// How much of a model is still to run, going by the sizes of its parameters in the order of their making.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace vramscope::plan {

/// Layers that have parameters of the same sizes, one after the other.
struct EqualLayers {
    std::int64_t weightsInEach = 0, count = 0;
};

/// The first such stretch that is a good part of the model.
std::optional<EqualLayers> firstEqualLayers(std::span<const std::int64_t> weights);

/// How many times the activations of the last `inPattern` of the `done` convolutions and linear layers are
/// still to come.
double convolutionsLeft(std::span<const std::int64_t> weights, std::size_t done, std::size_t inPattern);

} // namespace vramscope::plan
