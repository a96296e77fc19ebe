// Which dimensions of an operator's result have the batch or the sequence in them, given those of its inputs.
#pragma once

#include "core/analysis/plan/data_flow.h"
#include "core/analysis/plan/growth.h"

namespace vramscope::plan {

/// A factor of a dimension that may be the batch or the sequence.
struct Symbol {
    std::optional<Axis> guess, otherwise; // None for a constant.

    bool isOpen() const { return guess != otherwise; }
};

/// A dimension of 4 × 128 has the batch from 128 to 512, and the sequence from 1 to 128.
struct Factor {
    std::size_t dimension = 0, symbol = 0;
    double from = 1, to = 1;
};

struct Labelled {
    const Use* use = nullptr;
    std::vector<Factor> factors;

    const Shape& sizes() const { return use->layout->sizes; }
};

class Symbols {
public:
    static std::size_t firm(Axis axis) { return static_cast<std::size_t>(axis); }
    std::size_t add(Symbol symbol);
    Symbol& operator[](std::size_t index) { return all_[index]; }
    /// The two dimensions must be equal in any run, so one that is certain settles the other.
    void equate(const Labelled& first, std::size_t firstDimension, const Labelled& second,
                std::size_t secondDimension);

private:
    std::vector<Symbol> all_{{Axis::Batch, Axis::Batch}, {Axis::Sequence, Axis::Sequence}};
};

/// How far a labelling can be trusted.
enum class Evidence : std::uint8_t { None, Value, OtherOperator, Shape, Rule };

struct Derived {
    std::vector<Factor> factors;
    std::vector<std::size_t> unexplained; // Dimensions that no tensor accounts for.
    Evidence evidence = Evidence::None;
};

/// Settles what the operator's inputs say about each other.
void equateInputs(std::string_view op, std::span<const Labelled> inputs, Symbols& symbols);

/// `around` are the tensors of the operators around it and of its forward operator, the nearest first.
Derived derive(std::string_view op, const Use& result, std::span<const Labelled> inputs,
               std::span<const std::span<const Labelled>> around, Symbols& symbols);

bool isMatrixProduct(std::string_view op);
/// Of the common operators that take several tensors.
bool isElementwise(std::string_view op);

} // namespace vramscope::plan
