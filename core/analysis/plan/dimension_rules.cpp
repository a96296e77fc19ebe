#include "core/analysis/plan/dimension_rules.h"

#include "core/base/text.h"

namespace vramscope::plan {
namespace {

using Tensors = std::span<const Labelled>;

const Labelled* argument(Tensors inputs, int position) {
    const auto found =
        std::ranges::find(inputs, position, [](const Labelled& each) { return each.use->position; });
    return found != inputs.end() ? &*found : nullptr;
}

bool hasFactorsIn(const Labelled& tensor, std::size_t dimension) {
    return std::ranges::count(tensor.factors, dimension, &Factor::dimension) > 0;
}

/// Whether broadcasting could make `target` of it.
bool spreadsTo(const Shape& sizes, const Shape& target) {
    return sizes.size() <= target.size() &&
           std::equal(sizes.rbegin(), sizes.rend(), target.rbegin(),
                      [](auto size, auto goal) { return size == goal || size == 1; });
}

bool isAttention(std::string_view op) {
    return contains(op, "attention");
}

/// The two factors of a matrix product.
std::pair<const Labelled*, const Labelled*> matricesOf(std::string_view op, Tensors inputs) {
    const int first = op == "mm" || op == "bmm" ? 0 : 1;
    const Labelled *left = argument(inputs, first), *right = argument(inputs, first + 1);
    const bool areMatrices = left != nullptr && right != nullptr && left->sizes().size() >= 2 &&
                             left->sizes().size() == right->sizes().size();
    return areMatrices ? std::pair(left, right) : std::pair(nullptr, nullptr);
}

class Derivation {
public:
    Derivation(const Use& result, Symbols& symbols)
        : result_(result), sizes_(result.layout->sizes), symbols_(symbols) {}

    Derived run(std::string_view op, Tensors inputs, std::span<const Tensors> around) {
        if (op.starts_with("new_")) { // Its input gives the type and the device, and often its shape.
            if (bySameShape(inputs)) return finish(Evidence::OtherOperator);
            inputs = {};
        }
        if (byRule(op, inputs)) return finish(Evidence::Rule);
        if ((!isAttention(op) && byBroadcast(inputs)) || bySameShape(inputs)) return finish(Evidence::Shape);
        if (std::ranges::any_of(around, [this](Tensors tensors) { return bySameShape(tensors); }))
            return finish(Evidence::OtherOperator);
        if (byPosition(inputs)) return finish(Evidence::OtherOperator);
        for (std::size_t i = 0; i < sizes_.size(); ++i) {
            const auto explains = [&](Tensors tensors) { return byValue(i, tensors); };
            if (sizes_[i] > 1 && !explains(inputs) && !std::ranges::any_of(around, explains))
                derived_.unexplained.push_back(i);
        }
        return finish(Evidence::Value);
    }

private:
    Derived finish(Evidence evidence) {
        derived_.evidence = evidence;
        return std::move(derived_);
    }

    /// A dimension that is padded, joined or pooled grows as the one that it is made from.
    void take(std::size_t dimension, const Labelled& source, std::size_t from) {
        const double ratio =
            std::min(1.0, static_cast<double>(sizes_[dimension]) /
                              static_cast<double>(std::max<std::int64_t>(1, source.sizes()[from])));
        for (const Factor& factor : source.factors) {
            if (factor.dimension == from && sizes_[dimension] > 1)
                derived_.factors.push_back({dimension, factor.symbol,
                                            factor.from > 1 ? std::max(1.0, factor.from * ratio) : 1,
                                            std::max(1.0, factor.to * ratio)});
        }
    }

    bool takeAll(const Labelled* source) {
        if (source == nullptr || source->sizes() != sizes_) return false;
        derived_.factors = source->factors;
        return true;
    }

    bool byRule(std::string_view op, Tensors inputs) {
        const std::size_t rank = sizes_.size();
        const Labelled* first = argument(inputs, 0);
        if (isMatrixProduct(op)) {
            const auto [left, right] = matricesOf(op, inputs);
            if (left == nullptr || left->sizes().size() != rank) return false;
            for (std::size_t i = 0; i < rank; ++i)
                take(i, i + 1 == rank || (i + 2 < rank && !hasFactorsIn(*left, i)) ? *right : *left, i);
            return true;
        }
        // After the incoming gradient stand the tensors whose gradients it returns.
        if (contains(op, "_backward")) return takeAll(argument(inputs, result_.position + 1));
        if (op == "gather") return takeAll(argument(inputs, 2));
        if (first == nullptr) return false;
        if (op == "index") return byIndexes(*first, inputs.subspan(1));
        if (isAttention(op)) return result_.position == 0 && takeAll(first);
        if (contains(op, "conv") && first->sizes().size() == rank) {
            for (std::size_t i = 0; i < rank; ++i) {
                if (i != 1) take(i, *first, i);
            }
            return true;
        }
        const Labelled* indexes = op == "embedding" ? argument(inputs, 1) : nullptr;
        if (indexes == nullptr || indexes->sizes().size() + 1 != rank)
            return op == "index_select" && bySelection(*first, argument(inputs, 2));
        derived_.factors = indexes->factors;
        return true;
    }

    bool bySelection(const Labelled& source, const Labelled* indexes) {
        if (indexes == nullptr || indexes->sizes().size() != 1 || source.sizes().size() != sizes_.size())
            return false;
        const auto changed =
            static_cast<std::size_t>(std::ranges::mismatch(sizes_, source.sizes()).in1 - sizes_.begin());
        const auto selected =
            changed < sizes_.size()
                ? changed
                : static_cast<std::size_t>(std::ranges::find(sizes_, indexes->sizes()[0]) - sizes_.begin());
        for (std::size_t i = 0; i < sizes_.size(); ++i)
            take(i, i == selected ? *indexes : source, i == selected ? 0 : i);
        return true;
    }

    /// The indexes' dimensions stand in the place of those that they index.
    bool byIndexes(const Labelled& source, Tensors indexes) {
        const Shape& own = source.sizes();
        if (indexes.empty() || indexes.size() > own.size() || sizes_.size() + indexes.size() <= own.size())
            return false;
        const std::size_t count = sizes_.size() + indexes.size() - own.size();
        for (std::size_t first = 0; first + count <= sizes_.size(); ++first) {
            const Shape spread(sizes_.begin() + static_cast<std::ptrdiff_t>(first),
                               sizes_.begin() + static_cast<std::ptrdiff_t>(first + count));
            if (!std::ranges::equal(std::span(sizes_).subspan(first + count),
                                    std::span(own).subspan(first + indexes.size())) ||
                !std::ranges::all_of(
                    indexes, [&spread](const Labelled& each) { return spreadsTo(each.sizes(), spread); }))
                continue;
            for (std::size_t i = 0; i < sizes_.size(); ++i) {
                if (i < first || i >= first + count) {
                    take(i, source, i < first ? i : i + indexes.size() - count);
                    continue;
                }
                const auto placeIn = [&](const Labelled& each) {
                    return i + each.sizes().size() - first - count;
                };
                const auto index = std::ranges::find_if(
                    indexes, [&](const Labelled& each) { return hasFactorsIn(each, placeIn(each)); });
                if (index != indexes.end()) take(i, *index, placeIn(*index));
            }
            return true;
        }
        return false;
    }

    bool byBroadcast(Tensors inputs) {
        if (inputs.empty() || !std::ranges::all_of(inputs, [this](const Labelled& each) {
                return spreadsTo(each.sizes(), sizes_);
            }))
            return false;
        for (std::size_t i = 0; i < sizes_.size(); ++i) {
            std::pair<const Labelled*, std::size_t> best;
            for (const Labelled& each : inputs) {
                const std::size_t own = i - (sizes_.size() - each.sizes().size());
                if (own < each.sizes().size() && each.sizes()[own] == sizes_[i] &&
                    (best.first == nullptr || !hasFactorsIn(*best.first, best.second)))
                    best = {&each, own};
            }
            if (best.first != nullptr) take(i, *best.first, best.second);
            if (best.first != nullptr || sizes_[i] == 1) continue;
            derived_ = {};
            return false;
        }
        return true;
    }

    bool bySameShape(Tensors tensors) {
        return std::ranges::any_of(tensors, [this](const Labelled& each) { return takeAll(&each); });
    }

    /// An operator that keeps the number of dimensions keeps their meaning.
    bool byPosition(Tensors inputs) {
        if (inputs.empty() || inputs[0].sizes().size() != sizes_.size()) return false;
        for (std::size_t i = 0; i < sizes_.size(); ++i) {
            const auto source = std::ranges::find_if(inputs, [&](const Labelled& each) {
                return each.use->position == inputs[0].use->position &&
                       each.sizes().size() == sizes_.size() && hasFactorsIn(each, i);
            });
            if (source != inputs.end()) {
                take(i, *source, i);
            } else if (inputs.size() == 1 && inputs[0].sizes()[i] == 1 && sizes_[i] > 1) {
                derived_.unexplained.push_back(i);
            }
        }
        return true;
    }

    /// The factors of each dimension that has the size of the result's, or of each run of them whose product
    /// has.
    std::vector<std::vector<Factor>> candidatesFor(std::size_t dimension, Tensors tensors) const {
        std::vector<std::vector<Factor>> found;
        const auto wanted = static_cast<double>(sizes_[dimension]);
        for (const Labelled& tensor : tensors) {
            for (std::size_t last = 0; last < tensor.sizes().size(); ++last) {
                std::vector<Factor> factors;
                double product = 1;
                for (std::size_t i = last + 1; i-- > 0 && product < wanted && tensor.sizes()[last] > 1;) {
                    for (const Factor& factor : tensor.factors) {
                        if (factor.dimension == i)
                            factors.push_back(
                                {dimension, factor.symbol, factor.from * product, factor.to * product});
                    }
                    product *= static_cast<double>(tensor.sizes()[i]);
                }
                if (product != wanted) continue;
                // One dimension in the same place is the likeliest, and then a product of constants.
                const bool isLikely =
                    tensor.sizes()[last] == sizes_[dimension] ? last == dimension : factors.empty();
                found.insert(isLikely ? found.begin() : found.end(), std::move(factors));
            }
        }
        return found;
    }

    bool byValue(std::size_t dimension, Tensors tensors) {
        const std::vector<std::vector<Factor>> found = candidatesFor(dimension, tensors);
        if (found.empty()) return false;
        const auto meaningOf = [this](const std::vector<Factor>& factors) {
            Powers powers;
            for (const Factor& factor : factors) {
                if (const auto axis = symbols_[factor.symbol].guess) ++powers.on(*axis);
            }
            return powers;
        };
        const auto rival = std::ranges::find_if(
            found, [&](const auto& each) { return meaningOf(each) != meaningOf(found[0]); });
        const bool isLikelyConstant = rival != found.end() && meaningOf(found[0]) == Powers();
        for (Factor factor : isLikelyConstant ? *rival : found[0]) {
            const auto axis = symbols_[factor.symbol].guess;
            if (rival != found.end())
                factor.symbol = symbols_.add(isLikelyConstant ? Symbol{{}, axis} : Symbol{axis, {}});
            derived_.factors.push_back(factor);
        }
        return true;
    }

    const Use& result_;
    const Shape& sizes_;
    Symbols& symbols_;
    Derived derived_;
};

/// Equates the dimensions that broadcasting puts together.
void equateFromRight(const Labelled& first, const Labelled& second, Symbols& symbols) {
    const std::size_t firstRank = first.sizes().size(), secondRank = second.sizes().size();
    for (std::size_t i = 1; i <= std::min(firstRank, secondRank); ++i)
        symbols.equate(first, firstRank - i, second, secondRank - i);
}

} // namespace

std::size_t Symbols::add(Symbol symbol) {
    all_.push_back(symbol);
    return all_.size() - 1;
}

void Symbols::equate(const Labelled& first, std::size_t firstDimension, const Labelled& second,
                     std::size_t secondDimension) {
    const auto settle = [this](const Labelled& open, std::size_t dimension, const Labelled& known,
                               std::size_t knownDimension) {
        Powers powers;
        for (const Factor& factor : known.factors) {
            const Symbol& symbol = all_[factor.symbol];
            if (factor.dimension == knownDimension && symbol.isOpen()) return;
            if (factor.dimension == knownDimension && symbol.guess) ++powers.on(*symbol.guess);
        }
        for (const Factor& factor : open.factors) {
            Symbol& symbol = all_[factor.symbol];
            if (factor.dimension != dimension || !symbol.isOpen()) continue;
            const auto isThere = [&powers](std::optional<Axis> axis) { return axis && powers.on(*axis) > 0; };
            symbol.guess = symbol.otherwise = isThere(symbol.guess)       ? symbol.guess
                                              : isThere(symbol.otherwise) ? symbol.otherwise
                                                                          : std::nullopt;
        }
    };
    if (first.sizes()[firstDimension] != second.sizes()[secondDimension]) return;
    settle(first, firstDimension, second, secondDimension);
    settle(second, secondDimension, first, firstDimension);
}

bool isMatrixProduct(std::string_view op) {
    return op == "mm" || op == "bmm" || op == "addmm" || op == "baddbmm" || op == "_addmm_activation";
}

bool isElementwise(std::string_view op) {
    constexpr std::string_view kNames =
        " add add_ sub sub_ mul mul_ div div_ where masked_fill masked_fill_ bitwise_and bitwise_or copy_ ";
    return contains(kNames, " " + std::string(op) + " ");
}

void equateInputs(std::string_view op, Tensors inputs, Symbols& symbols) {
    if (inputs.size() < 2) return;
    if (isMatrixProduct(op)) {
        const auto [left, right] = matricesOf(op, inputs);
        if (left == nullptr) return;
        const std::size_t rank = left->sizes().size();
        symbols.equate(*left, rank - 1, *right, rank - 2);
        if (rank > 2) symbols.equate(*left, 0, *right, 0);
        if (left != inputs.data() && inputs[0].sizes().size() == rank) symbols.equate(inputs[0], 0, *left, 0);
    } else if (op == "scaled_dot_product_attention") {
        const Labelled* mask = argument(inputs, 3);
        const std::size_t rank = inputs[0].sizes().size();
        if (rank > 2 && inputs[1].sizes().size() == rank) symbols.equate(inputs[0], 0, inputs[1], 0);
        if (mask == nullptr || rank < 2 || mask->sizes().size() != rank || inputs[1].sizes().size() != rank)
            return;
        for (std::size_t i = 0; i + 1 < rank; ++i) symbols.equate(*mask, i, inputs[0], i);
        symbols.equate(*mask, rank - 1, inputs[1], rank - 2);
    } else if (isElementwise(op) || op == "cat") {
        for (const Labelled& other : inputs.subspan(1)) equateFromRight(inputs[0], other, symbols);
    }
}

Derived derive(std::string_view op, const Use& result, Tensors inputs, std::span<const Tensors> around,
               Symbols& symbols) {
    return Derivation(result, symbols).run(op, inputs, around);
}

} // namespace vramscope::plan
