#include "core/analysis/plan/dimensions.h"

#include <set>

#include "core/analysis/plan/dimension_rules.h"

namespace vramscope::plan {
namespace {

double strideBytes(const TensorLayout& layout, std::size_t dimension) {
    return static_cast<double>(layout.strides[dimension]) * static_cast<double>(layout.type.bytes);
}

class DimensionTracker {
public:
    DimensionTracker(const Timetable& table, const DataFlow& flow, Sizes recorded)
        : table_(table),
          flow_(flow),
          recorded_(recorded),
          storages_(table.blocks.size()),
          tensors_(flow.operations.size()) {}

    Growths run() {
        for (const std::size_t index : flow_.byEnd) {
            const Operation& op = flow_.operations[index];
            // What the optimizer makes has the shapes of the parameters.
            if (table_.partAt(op.span.start + 0.5) == Part::Optimizer) continue;
            const std::vector<Labelled>& inputs = inputsOf(index);
            equateInputs(op.name, inputs, symbols_);
            if (isElementwise(op.name)) spreadAmong(inputs);
            for (const Use& result : op.results) label(index, result);
        }
        // A size that no other dimension has is what it seems.
        for (const auto& [symbol, size] : byValueAlone_) {
            if (!constants_.contains(size)) symbols_[symbol].otherwise = symbols_[symbol].guess;
        }
        Growths growths(table_.blocks.size());
        for (std::size_t i = 0; i < growths.size(); ++i) growths[i] = growthOf(i);
        return growths;
    }

    /// Whether the job takes a tensor apart token by token, as a recurrent layer does. After run().
    bool loopsOverSequence() const {
        return recorded_.sequence > 2 && mostTokensPicked_ >= recorded_.sequence - 1;
    }

private:
    /// Its factors are in bytes of stride.
    struct Storage {
        std::vector<Factor> factors;
        Evidence evidence = Evidence::None;
    };

    bool isOfModel(std::size_t block) const {
        return block != kNone && table_.blocks[block].purpose != Purpose::Other &&
               table_.blocks[block].purpose != Purpose::Gradient;
    }
    bool isWhole(const Use& use) const {
        constexpr double kRounding = 512; // A block from before the recording may give only its rounded size.
        return use.block != kNone &&
               use.layout->storedElements() * static_cast<double>(use.layout->type.bytes) +
                       (table_.blocks[use.block].part == Part::Setup ? kRounding : 0) >=
                   static_cast<double>(table_.blocks[use.block].bytes);
    }

    int countOf(std::span<const Factor> factors, Axis axis) {
        return static_cast<int>(std::ranges::count_if(
            factors, [&](const Factor& each) { return symbols_[each.symbol].guess == axis; }));
    }

    /// Inputs and targets are often cut from one tensor that is a token longer.
    bool isSequence(std::int64_t size) const {
        constexpr std::int64_t kShortestWithSlack = 8;
        return std::abs(size - recorded_.sequence) <= (recorded_.sequence >= kShortestWithSlack ? 1 : 0);
    }

    /// Labels dimensions that come from Python numbers. The axes in `barred` are known to lie elsewhere.
    void labelByValue(const Operation& op, const Shape& sizes, std::span<const std::size_t> dimensions,
                      std::vector<Factor>& factors, Powers barred = {}) {
        const bool isData = !op.isInModule && !op.isInBackward;
        const auto batches =
            std::ranges::count_if(dimensions, [&](std::size_t i) { return sizes[i] == recorded_.batch; });
        const auto add = [&](std::size_t dimension, Symbol symbol, std::int64_t from, std::int64_t size) {
            const bool isFirm = isData && batches == 1;
            if (isFirm) symbol.otherwise = symbol.guess;
            factors.push_back({dimension, symbols_.add(symbol), static_cast<double>(from),
                               static_cast<double>(from * size)});
            if (!isData || batches < 2) byValueAlone_.emplace_back(factors.back().symbol, size);
        };
        for (const std::size_t i : dimensions) {
            const std::int64_t size = sizes[i];
            const bool lacksBatch = barred.batch == 0 && countOf(factors, Axis::Batch) == 0;
            const auto asSequence =
                isSequence(size) && barred.sequence == 0 && countOf(factors, Axis::Sequence) < 2
                    ? std::optional(Axis::Sequence)
                    : std::nullopt;
            if (size <= 1) continue;
            if (size == recorded_.batch && lacksBatch) {
                add(i, {Axis::Batch, asSequence}, 1, size);
            } else if (size == recorded_.batch && isData && batches > 1) {
                add(i, {asSequence, Axis::Batch}, 1, size);
            } else if (asSequence) {
                add(i, {Axis::Sequence, {}}, 1, size);
            } else if (lacksBatch && recorded_.sequence > 0 && size == recorded_.batch * recorded_.sequence) {
                add(i, {Axis::Sequence, {}}, 1, recorded_.sequence);
                add(i, {Axis::Batch, {}}, recorded_.sequence, recorded_.batch);
                byValueAlone_.emplace_back(factors.back().symbol, size);
            } else if (lacksBatch && recorded_.batch > 1 && size % recorded_.batch == 0 && i == 0 &&
                       op.isInModule && !op.isInBackward && barred == Powers() && sizes.size() > 1 &&
                       dimensions.size() == sizes.size()) {
                factors.push_back({i, symbols_.add({{}, Axis::Batch}),
                                   static_cast<double>(size) / static_cast<double>(recorded_.batch),
                                   static_cast<double>(size)});
            }
        }
    }

    void store(const Use& use, std::vector<Factor> factors, Evidence evidence) {
        std::erase_if(factors, [&](const Factor& each) { return use.layout->strides[each.dimension] == 0; });
        for (Factor& factor : factors) {
            factor.from *= strideBytes(*use.layout, factor.dimension);
            factor.to *= strideBytes(*use.layout, factor.dimension);
        }
        storages_[use.block] = {std::move(factors), evidence};
    }

    /// A factor that several dimensions share, as windows of a sequence do, is the outermost's.
    static std::vector<Factor> factorsInView(const Storage& storage, const TensorLayout& layout) {
        std::vector<Factor> factors;
        for (const Factor& stored : storage.factors) {
            std::optional<Factor> best;
            for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
                const double from = strideBytes(layout, i), to = from * static_cast<double>(layout.sizes[i]);
                if (std::min(to, stored.to) <= std::max(from, stored.from) ||
                    (best && strideBytes(layout, best->dimension) > from))
                    continue;
                best = {i, stored.symbol, std::max(from, stored.from) / from, std::min(to, stored.to) / from};
            }
            if (best) factors.push_back(*best);
        }
        return factors;
    }

    std::vector<Factor> factorsOf(std::size_t index, const Use& use) {
        const Operation& op = flow_.operations[index];
        const TensorLayout& layout = *use.layout;
        if (const auto known = guessedViews_.find({use.block, &layout}); known != guessedViews_.end())
            return known->second;
        const bool isKnown =
            isOfModel(use.block) || (use.block != kNone && storages_[use.block].evidence != Evidence::None);
        std::vector<Factor> factors =
            isKnown ? factorsInView(storages_[use.block], layout) : std::vector<Factor>();
        std::vector<std::size_t> expanded, cut;
        for (std::size_t i = 0; i < layout.sizes.size(); ++i) {
            if (layout.sizes[i] <= 1 || std::ranges::count(factors, i, &Factor::dimension) > 0) continue;
            if (layout.strides[i] == 0) {
                expanded.push_back(i);
            } else if (!isKnown || (!isWhole(use) && isCut(use, i))) {
                cut.push_back(i);
            } else if (isOfModel(use.block) || !factors.empty()) {
                constants_.insert(layout.sizes[i]);
            }
        }
        if (isKnown && (op.name == "select" || op.name == "slice") && !op.isInBackward &&
            &use == op.results.data() &&
            countOf(factors, Axis::Sequence) < countOf(storages_[use.block].factors, Axis::Sequence))
            mostTokensPicked_ = std::max(mostTokensPicked_, ++tokensPicked_[use.block]);
        if (expanded.empty() && cut.empty()) return factors;
        // A gradient has the shape of something in forward.
        if (const Labelled* model = op.isInBackward ? withShapeInForward(op, layout.sizes) : nullptr) {
            if (!expanded.empty() || !isKnown) factors = model->factors;
        } else {
            const auto stored = [&](Axis axis) {
                return static_cast<std::int8_t>(isKnown ? countOf(storages_[use.block].factors, axis) : 0);
            };
            labelByValue(op, layout.sizes, cut, factors, {stored(Axis::Batch), stored(Axis::Sequence)});
            labelByValue(op, layout.sizes, expanded, factors);
        }
        if (!isKnown && isWhole(use)) store(use, factors, Evidence::Value);
        return guessedViews_[{use.block, &layout}] = factors;
    }

    bool isCut(const Use& use, std::size_t dimension) const {
        const TensorLayout& first = *flow_.blocks[use.block].layout;
        for (std::size_t i = 0; i < first.sizes.size() && isWhole({use.block, &first}); ++i) {
            if (first.sizes[i] == use.layout->sizes[dimension] &&
                first.strides[i] == use.layout->strides[dimension])
                return false;
        }
        return true;
    }

    const Labelled* withShapeInForward(const Operation& op, const Shape& sizes) const {
        if (op.forward == kNone || !tensors_[op.forward]) return nullptr;
        const auto found = std::ranges::find(*tensors_[op.forward], sizes, &Labelled::sizes);
        return found != tensors_[op.forward]->end() ? &*found : nullptr;
    }

    const std::vector<Labelled>& inputsOf(std::size_t index) {
        if (tensors_[index]) return *tensors_[index];
        std::vector<Labelled> inputs;
        for (const Use& use : flow_.operations[index].inputs) inputs.push_back({&use, factorsOf(index, use)});
        return tensors_[index].emplace(std::move(inputs));
    }

    /// Tensors that meet element by element must grow alike, which mends one that had lost its labels.
    void spreadAmong(std::span<const Labelled> inputs) {
        for (const Labelled& bare : inputs) {
            if (!bare.factors.empty() || !isWhole(*bare.use) || isOfModel(bare.use->block) ||
                table_.blocks[bare.use->block].part == Part::Setup)
                continue;
            const auto labelled = std::ranges::find_if(inputs, [&bare](const Labelled& each) {
                return !each.factors.empty() && each.sizes() == bare.sizes();
            });
            if (labelled != inputs.end()) store(*bare.use, labelled->factors, Evidence::Shape);
        }
    }

    /// The block that copy_() fills is one that it might as well have made.
    void label(std::size_t index, const Use& result) {
        const Operation& op = flow_.operations[index];
        std::span<const Labelled> inputs = inputsOf(index);
        const bool isCopy =
            op.name == "copy_" && inputs.size() == 2 && inputs[0].sizes() == inputs[1].sizes();
        if (!isWhole(result) || isOfModel(result.block) ||
            (!isCopy && !op.span.contains(table_.blocks[result.block].born))) {
            factorsOf(index, result);
            return;
        }
        std::vector<std::span<const Labelled>> around;
        for (const std::size_t start : {op.parent, op.forward}) {
            for (std::size_t each = start; each != kNone; each = flow_.operations[each].parent) {
                if (!flow_.operations[each].isOpaque && !flow_.operations[each].name.starts_with("new_"))
                    around.emplace_back(inputsOf(each));
            }
        }
        Derived derived = derive(op.name, result, isCopy ? inputs.subspan(1) : inputs, around, symbols_);
        if (derived.evidence <= storages_[result.block].evidence) return;
        labelByValue(op, result.layout->sizes, derived.unexplained, derived.factors);
        store(result, std::move(derived.factors), derived.evidence);
        guessedViews_.erase(guessedViews_.lower_bound({result.block, nullptr}),
                            guessedViews_.lower_bound({result.block + 1, nullptr}));
    }

    Growth growthOf(std::span<const Factor> factors) {
        Growth growth;
        for (const Factor& factor : factors) {
            const Symbol& symbol = symbols_[factor.symbol];
            if (symbol.guess) ++growth.powers.on(*symbol.guess);
            if (symbol.otherwise) ++growth.otherwise.on(*symbol.otherwise);
        }
        return growth;
    }

    Growth growthOf(std::size_t index) {
        const Block& block = table_.blocks[index];
        if (isOfModel(index) || block.part == Part::Optimizer) return {};
        if (storages_[index].evidence != Evidence::None || block.part == Part::Setup ||
            block.purpose == Purpose::Gradient)
            return growthOf(storages_[index].factors);
        // No operator returned it. It is a workspace, a kernel's scratch copy, or the request that failed.
        const bool isRefused = table_.failure && block.born == table_.failure->moment;
        for (std::size_t each = flow_.blocks[index].maker; each != kNone;
             each = flow_.operations[each].parent) {
            const Operation& op = flow_.operations[each];
            if (op.isOpaque || op.inputs.empty()) continue;
            const Labelled& largest =
                *std::ranges::max_element(inputsOf(each), {}, [](const Labelled& input) {
                    return std::pair(!input.factors.empty(), input.use->layout->elements());
                });
            const double width =
                static_cast<double>(block.bytes) / std::max(1.0, largest.use->layout->elements());
            const bool isCopy =
                !isMatrixProduct(op.name) && (width == 1 || width == 2 || width == 4 || width == 8);
            return isRefused || isCopy ? growthOf(largest.factors) : Growth();
        }
        return {.otherwise = {1, 1}, .isUnseen = true};
    }

    const Timetable& table_;
    const DataFlow& flow_;
    const Sizes recorded_;
    Symbols symbols_;
    std::vector<Storage> storages_;
    std::vector<std::optional<std::vector<Labelled>>> tensors_; // Each operation's inputs.
    std::map<std::pair<std::size_t, const TensorLayout*>, std::vector<Factor>> guessedViews_;
    std::vector<std::pair<std::size_t, std::int64_t>> byValueAlone_; // Symbols, with their sizes.
    std::map<std::size_t, std::int64_t> tokensPicked_;               // By block.
    std::int64_t mostTokensPicked_ = 0;
    std::set<std::int64_t> constants_; // Sizes of dimensions that never change.
};

} // namespace

FlowGrowths growthsByFlow(const Timetable& table, const DataFlow& flow, Sizes recorded) {
    using Reason = Refusal::Reason;
    // Nearly all activations have the batch. Not all have the sequence, as where there are pictures too.
    constexpr std::array kLeastShares{0.75, 0.02};
    if (recorded.batch == 1) recorded.batch = 0;
    DimensionTracker tracker(table, flow, recorded);
    FlowGrowths found{tracker.run()};
    std::vector<std::string> shapes;
    bool hasBatchTwice = false;
    for (const TensorLayout* input : inputsOfModel(table, flow)) {
        shapes.push_back(input->text());
        hasBatchTwice |= std::ranges::count(input->sizes, recorded.batch) > 1;
    }
    for (const Axis axis : {Axis::Batch, Axis::Sequence}) {
        const double share = growingShare(table, found.growths, axis);
        const auto index = static_cast<std::size_t>(axis);
        const auto refuse = [&](Reason reason) {
            found.whyNot[index].emplace(reason, axis, recorded.on(axis), shapes);
        };
        if (share < kLeastShares[index])
            refuse(share < kLeastShares[1] ? Reason::NoSuchDimension : Reason::SizeGetsLost);
        if (hasBatchTwice && recorded.on(axis) == recorded.batch) refuse(Reason::AmbiguousSize);
        if (axis == Axis::Sequence && tracker.loopsOverSequence()) refuse(Reason::Recurrence);
    }
    return found;
}

std::vector<const TensorLayout*> inputsOfModel(const Timetable& table, const DataFlow& flow) {
    constexpr std::size_t kMostListed = 3;
    std::vector<std::vector<const TensorLayout*>> byPass(table.passes.size());
    std::set<std::pair<std::size_t, std::size_t>> seen;
    for (const Operation& op : flow.operations) {
        const auto pass = indexAround(table.passes, op.span.start + 0.5, &Pass::whole);
        if (!pass || !op.isInModule || op.isInBackward || byPass[*pass].size() == kMostListed) continue;
        for (const Use& use : op.inputs) {
            const std::size_t maker = use.block != kNone ? flow.blocks[use.block].maker : kNone;
            const bool isGiven =
                use.block == kNone || (table.blocks[use.block].purpose == Purpose::Other &&
                                       (maker == kNone || !flow.operations[maker].isInModule));
            if (isGiven && !use.layout->sizes.empty() && seen.emplace(*pass, use.block).second)
                byPass[*pass].push_back(use.layout);
        }
    }
    const auto largest = std::ranges::max_element(
        byPass, {}, [](const auto& inputs) { return inputs.empty() ? 0 : inputs[0]->elements(); });
    return largest != byPass.end() ? *largest : std::vector<const TensorLayout*>();
}

} // namespace vramscope::plan
