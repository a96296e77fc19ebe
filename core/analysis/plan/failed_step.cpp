#include "core/analysis/plan/failed_step.h"

#include <cmath>
#include <set>

#include "core/analysis/memory/stack_flags.h"
#include "core/analysis/plan/layer_counts.h"
#include "core/analysis/plan/module_calls.h"
#include "core/analysis/query/stages.h"
#include "core/base/text.h"

namespace vramscope::plan {
namespace {

/// "blocks.5" for "blocks.3" and 2.
std::string laterName(const std::string& path, std::int64_t by) {
    constexpr std::size_t kMostDigits = 9;
    const std::size_t digits = withoutNumber(path).size();
    if (digits == path.size() || path.size() - digits > kMostDigits) return path + "." + std::to_string(by);
    return path.substr(0, digits) + std::to_string(std::stoll(path.substr(digits)) + by);
}

class StepFinisher {
public:
    StepFinisher(Timetable& table, const FailedStepFacts& facts)
        : table_(table), facts_(facts), failure_(table.failure.value_or(Failure())) {}

    Remainder run() {
        if (table_.passes.empty()) return Remainder::Unknown;
        start_ = table_.passes.back().whole.start;
        const Remainder remainder = failure_.part == Part::Forward ? finishForward() : Remainder::Nothing;
        if (failure_.part == Part::Optimizer) {
            table_.optimizerRuns.back().end = table_.end += 1;
            return remainder;
        }
        table_.passes.back().whole.end = table_.shown.end = table_.end;
        if (!facts_.trains) return remainder;
        finishBackward();
        table_.optimizerRuns.push_back({table_.end + 1, table_.end + 2});
        table_.end += 2;
        return remainder;
    }

private:
    /// With a size of 0 for an embedding that is not there.
    Block embedded() const {
        const auto found = std::ranges::find(table_.blocks, facts_.embedded, &Block::event);
        return facts_.embedded && found != table_.blocks.end() ? *found : Block();
    }

    /// A class of torch.nn, by its name or in a snapshot by its file.
    std::size_t callsIn(Span span, std::string_view file,
                        std::initializer_list<std::string_view> classes) const {
        return std::ranges::count_if(table_.calls, [&](const ModuleCall& call) {
            const std::string& name = (*table_.names)[call.name].className;
            return (name.starts_with(file) || std::ranges::count(classes, name) > 0) &&
                   span.contains(call.span.start + 0.5);
        });
    }
    std::size_t convolutionsIn(Span span) const {
        return callsIn(
            span, "conv.py:",
            {"Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"});
    }
    std::size_t kernelsIn(Span span) const {
        return convolutionsIn(span) + callsIn(span, "linear.py:", {"Linear"});
    }

    Remainder finishForward() {
        std::vector<std::size_t> whole = layersOf(table_);
        std::erase_if(whole, [this](std::size_t i) { return table_.calls[i].span.start < start_; });
        std::optional<ModuleCall> unfinished;
        if (!whole.empty() && table_.calls[whole.back()].span.end >= failure_.moment) {
            unfinished = table_.calls[whole.back()];
            whole.pop_back();
        }
        const Block refused = table_.blocks.back();
        // With no whole layer, all that has run stands for one.
        const Span pattern = whole.empty() ? Span{start_, table_.end} : table_.calls[whole.back()].span;
        const auto equal = firstEqualLayers(facts_.weights);
        const std::optional<double> left = layersLeft(whole, pattern, unfinished, equal);
        if (!left) return Remainder::Unknown;
        if (!unfinished && !whole.empty() && *left < 1) {
            addLoss(refused, refused.bytes, 1);
            return Remainder::Nothing;
        }
        const auto copies = std::max<std::int64_t>(1, std::llround(std::ceil(*left)));
        copyBlocks(pattern, copies);
        // Only a layer that is known to exist gets a name, by which it can be checkpointed.
        const std::int64_t named = equal && !whole.empty() && convolutionsIn(pattern) == 0
                                       ? std::min(copies, equal->count - std::ssize(whole))
                                       : 0;
        if (!whole.empty()) nameCopies(whole.back(), named);
        addLoss(refused, bytesNear(static_cast<double>(embedded().bytes) * facts_.logitsPerEmbedded), 2);
        return named == copies ? Remainder::EqualLayers : Remainder::OtherLayers;
    }

    std::optional<double> layersLeft(std::span<const std::size_t> whole, Span pattern,
                                     const std::optional<ModuleCall>& unfinished,
                                     std::optional<EqualLayers> equal) const {
        constexpr std::int64_t kFewestRead = 6;
        const auto all = std::ssize(facts_.weights);
        const auto model = std::ranges::find_if(table_.calls.rbegin(), table_.calls.rend(),
                                                [](const ModuleCall& call) { return call.depth == 0; });
        if (model == table_.calls.rend()) return std::nullopt;
        if (convolutionsIn(pattern) > (whole.empty() ? 1 : 0))
            return convolutionsLeft(facts_.weights, kernelsIn({start_, pattern.end}), kernelsIn(pattern));
        const auto wholeLayersIn = [](std::int64_t weights, std::int64_t inEach) {
            return std::floor(static_cast<double>(weights) / static_cast<double>(inEach));
        };
        if (whole.empty())
            return model->weightCount >= kFewestRead
                       ? std::optional(wholeLayersIn(all - 1, model->weightCount))
                       : std::nullopt;
        if (const std::int64_t inEach = table_.calls[whole.back()].weightCount; inEach > 0)
            return wholeLayersIn(all - model->weightCount + (unfinished ? unfinished->weightCount : 0),
                                 inEach);
        if (!equal) return std::nullopt;
        return wholeLayersIn(all, equal->weightsInEach) - static_cast<double>(whole.size());
    }

    void copyBlocks(Span span, std::int64_t copies) {
        constexpr std::int64_t kMostBlocks = 2'000'000;
        std::vector<Block> pattern;
        for (Block& block : table_.blocks) {
            if (block.born > span.end) block.bytes = 0;
            if (!span.contains(block.born) || block.part != Part::Forward) continue;
            // Without backward, only the next layer needs what a layer leaves.
            if (!facts_.trains) block.dies = std::min(block.dies, span.end + span.length());
            pattern.push_back(block);
        }
        copies = std::min(copies, kMostBlocks / (1 + std::ssize(pattern)));
        for (std::int64_t i = 1; i <= copies; ++i) {
            const Moment shift = span.length() * static_cast<Moment>(i);
            for (const Block& block : pattern) table_.blocks.push_back(block.moved(shift));
        }
        table_.end = span.end + span.length() * static_cast<Moment>(copies);
    }

    void nameCopies(std::size_t call, std::int64_t copies) {
        const ModuleCall layer = table_.calls[call];
        std::erase_if(table_.calls,
                      [&layer](const ModuleCall& each) { return each.span.start >= layer.span.end; });
        const std::vector<ModuleCall> pattern(table_.calls.begin() + static_cast<std::ptrdiff_t>(call),
                                              table_.calls.end());
        for (ModuleCall& outer : std::span(table_.calls).first(call)) {
            if (outer.span.end >= layer.span.end) outer.span.end = table_.end;
        }
        auto names = std::make_shared<std::vector<ModuleName>>(*table_.names);
        const std::string path = (*names)[layer.name].path;
        for (std::int64_t i = 1;
             i <= copies && layer.span.end + layer.span.length() * static_cast<Moment>(i) <= table_.end;
             ++i) {
            for (ModuleCall copy : pattern) {
                ModuleName name = (*names)[copy.name];
                if (name.path.starts_with(path))
                    name.path = laterName(path, i) + name.path.substr(path.size());
                copy.name = names->size();
                copy.span = copy.span.moved(layer.span.length() * static_cast<Moment>(i));
                names->push_back(std::move(name));
                table_.calls.push_back(copy);
            }
        }
        table_.names = std::move(names);
    }

    /// A cross-entropy keeps the logits and their softmax.
    void addLoss(const Block& model, std::int64_t bytes, int count) {
        for (int i = 0; i < count; ++i)
            table_.blocks.push_back(model.sibling(bytes, {table_.end += 1, kForever}));
        table_.end += 0.5;
        table_.tidy();
    }

    void finishBackward() {
        std::multiset<std::int64_t> missing(facts_.trainable.begin(), facts_.trainable.end());
        std::vector<std::size_t> kept;
        for (std::size_t i = table_.blocks.size(); i-- > 0;) {
            Block& block = table_.blocks[i];
            if (block.dies != kForever) continue;
            const auto parameter = block.part == Part::Backward || block.purpose == Purpose::Gradient
                                       ? missing.find(block.bytes)
                                       : missing.end();
            if (parameter != missing.end()) {
                missing.erase(parameter);
                block.purpose = Purpose::Gradient;
            } else if (block.born >= start_ && block.part == Part::Backward) {
                block.dies = table_.end + 1;
            } else if (block.born >= start_ && block.part == Part::Forward) {
                kept.push_back(i);
            }
        }
        // The job's own variable usually keeps the model's output.
        const auto output = std::ranges::max_element(
            kept.rbegin(), kept.rend(), {}, [this](std::size_t i) { return table_.blocks[i].bytes; });
        if (output != kept.rend() && facts_.embedded) kept.erase(std::next(output).base());
        std::vector<std::int64_t> gradients;
        for (const std::int64_t size : facts_.trainable) {
            if (const auto found = missing.find(size); found != missing.end())
                gradients.push_back(missing.extract(found).value());
        }
        Pass& pass = table_.passes.back();
        pass.backwardStart = pass.backwardStart.value_or(table_.end);
        const Moment tick =
            std::max(1.0, 2 * (*pass.backwardStart - start_) / static_cast<Moment>(kept.size() + 1));
        Block model = table_.blocks.back();
        model.part = Part::Backward;
        const std::size_t count = gradients.size();
        for (std::size_t i = 0; i <= kept.size(); ++i) {
            const Moment now = (table_.end += tick) + 1;
            while (!gradients.empty() && (count - gradients.size()) * kept.size() <= i * count) {
                table_.blocks.push_back(
                    model.sibling(gradients.back(), {now - 0.5, kForever}, Purpose::Gradient));
                gradients.pop_back();
            }
            if (i == kept.size()) break;
            table_.blocks[kept[i]].dies = now + 0.25;
            for (int copy = 0; copy < 2; ++copy)
                table_.blocks.push_back(model.sibling(table_.blocks[kept[i]].bytes, {now, now + 0.25}));
        }
        pass.whole.end = table_.end += 2;
        table_.tidy();
    }

    Timetable& table_;
    const FailedStepFacts& facts_;
    const Failure failure_;
    Moment start_ = 0;
};

/// A row of the embedding table is as long as the weights of the normalisations, of which each layer has
/// some.
std::int64_t bytesOfRow(std::span<const std::int64_t> weights, std::int64_t table, std::int64_t embedded) {
    constexpr int kFewestNormalisations = 3;
    std::map<std::int64_t, int> counts;
    for (const std::int64_t size : weights) ++counts[size];
    const auto row = std::ranges::find_if(counts, [&](const auto& entry) {
        return entry.second >= kFewestNormalisations && table % entry.first == 0 &&
               embedded % entry.first == 0;
    });
    return row != counts.end() ? row->first : 0;
}

bool isInOrdinaryPass(const Recording& recording, const SpaceMemory& memory, const Timetable& table) {
    constexpr int kMostCallsOfModel = 3; // As a triplet loss makes.
    const Timestamp time = timeAt(memory, table.end);
    for (const StageKind kind :
         {StageKind::Evaluation, StageKind::Request, StageKind::Saving, StageKind::Compilation}) {
        if (stageAt(recording, kind, time) != nullptr) return false;
    }
    if (table.passes.empty()) return false;
    std::map<std::string_view, int> counts;
    return table.passes.back().backwardStart ||
           std::ranges::none_of(table.calls, [&](const ModuleCall& call) {
               return call.depth == 0 && call.span.start >= table.passes.back().whole.start &&
                      ++counts[(*table.names)[call.name].className] > kMostCallsOfModel;
           });
}

void findEmbedding(const Recording& recording, const SpaceMemory& memory, const Timetable& table,
                   const DataFlow* flow, FailedStepFacts& facts) {
    enum : unsigned { Embeds = 1, Classifies = 2 };
    StackFlags flags(recording, [&recording](const StackNode& frame) {
        const std::string_view function = recording.text(frame.function);
        return function == "embedding" ? Embeds : contains(function, "Classification.") ? Classifies : 0U;
    });
    const auto sizeIfEmbedded = [&](const Block& block) {
        return block.part == Part::Forward && flags.of(memory.events[block.event].stack) == Embeds
                   ? block.bytes
                   : 0;
    };
    const auto embedded = std::ranges::max_element(table.blocks, {}, sizeIfEmbedded);
    if (facts.weights.empty() || sizeIfEmbedded(*embedded) == 0) return;
    const std::int64_t words = std::ranges::max(facts.weights);
    const TensorLayout* layout =
        flow != nullptr ? flow->blocks[embedded - table.blocks.begin()].layout : nullptr;
    const std::int64_t row = layout != nullptr && !layout->sizes.empty()
                                 ? layout->sizes.back() * layout->type.bytes
                                 : bytesOfRow(facts.weights, words, embedded->bytes);
    if (row <= 0) return;
    facts.embedded = embedded->event;
    facts.logitsPerEmbedded =
        sizeof(float) * static_cast<double>(words) / static_cast<double>(row) / static_cast<double>(row);
}

} // namespace

FailedStepFacts factsOfFailedStep(const Recording& recording, const SpaceMemory& memory,
                                  const Timetable& table, const DataFlow* flow) {
    FailedStepFacts facts;
    std::map<std::int64_t, bool> isTrained; // By size, among the parameters that were read.
    for (std::size_t i = 0; i < table.blocks.size(); ++i) {
        const Block& block = table.blocks[i];
        if (block.purpose != Purpose::Weight || block.dies != kForever) continue;
        facts.weights.push_back(block.bytes);
        const bool wasRead = flow != nullptr && !table.passes.empty() &&
                             flow->blocks[i].lastUse >= table.passes[0].whole.start;
        if (wasRead) isTrained[block.bytes] |= flow->blocks[i].needsGradient;
    }
    for (const std::int64_t size : facts.weights) {
        if (const auto known = isTrained.find(size); known == isTrained.end() || known->second)
            facts.trainable.push_back(size);
    }
    if (flow != nullptr) {
        facts.trains = std::ranges::any_of(flow->operations, [](const Operation& op) {
            return op.isInModule && op.span.length() > 0 &&
                   std::ranges::any_of(op.results, &Use::needsGradient);
        });
    }
    findEmbedding(recording, memory, table, flow, facts);
    facts.isOrdinary = isInOrdinaryPass(recording, memory, table);
    return facts;
}

Remainder finishFailedStep(Timetable& table, const FailedStepFacts& facts) {
    return StepFinisher(table, facts).run();
}

} // namespace vramscope::plan
