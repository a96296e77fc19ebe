// The parts of planning that need no job. tests/e2e/test_plan.py holds plans against real runs.
#include <QtTest/qtest.h>

#include "core/analysis/plan/layer_counts.h"
#include "core/analysis/plan/options.h"
#include "core/analysis/plan/verdict_on_fit.h"
#include "core/base/text.h"
#include "core/torch/tensor_layouts.h"

using namespace vramscope;
using namespace vramscope::plan;

class PlanTest : public QObject {
    Q_OBJECT

    static std::optional<bool> fitOf(std::int64_t mebibytes, std::vector<Note> notes = {}) {
        const Timetable table{.blocks = {{.bytes = mebibytes << 20}}, .privatePools = {0}, .shown = {0, 1}};
        Outcome outcome{.limit = 1000 << 20, .error = 0.05, .notes = std::move(notes)};
        judge(Replayer(table, {}, {}, {}), false, outcome);
        return outcome.fits;
    }

private slots:
    void aCloseCaseIsNeverCalledAFit() {
        QCOMPARE(fitOf(900), std::optional(true));
        QVERIFY(!fitOf(960).has_value());
        QVERIFY(!fitOf(1040).has_value());
        QCOMPARE(fitOf(1100), std::optional(false));
        for (const Note note : {Note::ContextUnknown, Note::Leak, Note::StepUnknown}) {
            QVERIFY(!fitOf(900, {note}).has_value());
            QCOMPARE(fitOf(1100, {note}), std::optional(false));
        }
    }

    void patternsMatchJustTheChosenLayers() {
        std::vector<std::string> layers;
        layers.reserve(24);
        for (int i = 0; i < 24; ++i) layers.push_back("h." + std::to_string(i));
        const auto first = [&layers](std::size_t count) {
            return joined(patternsFor(std::span(layers).first(count), layers), " ");
        };
        QCOMPARE(first(1), "h.0");
        QCOMPARE(first(2), "h.[01]");
        QCOMPARE(first(13), "h.[0-9] h.1[0-2]");
        QCOMPARE(first(24), "h.*");
        const std::vector<std::string> odd{"a[0]", "1", "2"};
        QCOMPARE(joined(patternsFor(odd, odd), " "), "[12] a\\[0]");
    }

    void theFirstStackOfEqualLayersIsCounted() {
        std::vector<std::int64_t> weights{9000};
        for (int i = 0; i < 5; ++i) weights.insert(weights.end(), {64, 64, 64, 8, 256, 8});
        for (int i = 0; i < 7; ++i) weights.insert(weights.end(), {32, 4});
        const EqualLayers found = firstEqualLayers(weights).value_or(EqualLayers());
        QCOMPARE(found.weightsInEach, 6);
        QCOMPARE(found.count, 5);
        QVERIFY(!firstEqualLayers(std::vector<std::int64_t>{1, 2, 3, 4, 5, 6}));
    }

    void optimizersHaveSeveralNames() {
        QCOMPARE(optimizerNamed("adamw_torch_fused"), std::optional(OptimizerKind::Fused));
        QCOMPARE(optimizerNamed("AdamW8bit"), std::optional(OptimizerKind::EightBit));
        QCOMPARE(optimizerNamed("sgd-momentum"), std::optional(OptimizerKind::Momentum));
        QVERIFY(!optimizerNamed("adamax") && !optimizerNamed("") && !optimizerNamed("sgd8bit"));
    }

    void aLayoutThatCannotBeIsNotRead() {
        QCOMPARE(parseLayout("bf16[4,3]/[0,1]").value_or(TensorLayout()).storedElements(), 3.0);
        for (const char* text :
             {"", "f32[4]", "f32[4]/[1,1]", "f32[-5]/[1]", "f32[99999999999,99999999999]/[1,1]"})
            QVERIFY(!parseLayout(text));
    }
};

QTEST_MAIN(PlanTest)
#include "plan_test.moc"
