// Functions of generated code, which are too long for every alignment to be tried.
#include <QtTest/qtest.h>

#include "core/analysis/compare/diff.h"
#include "core/analysis/compare/line_pairs.h"
#include "core/present/compare/changes.h"

using namespace vramscope;

namespace {

constexpr int kLines = 50'000;
constexpr std::int64_t kNewLine = -1;

/// Each line's CPU time, which plays no part in the pairing, says which it is.
using Function = std::vector<ProfileItem>;

/// Its lines do the same work again after `period` of them.
Function generated(int lines, int period) {
    Function function;
    for (int i = 0; i < lines; ++i)
        function.push_back(
            {.line = i + 1, .cost = {.allocated = 1000 + 1000 * (i % period), .cpu = i}, .allocations = 1});
    return function;
}

void insertLines(Function& function, int at, int count) {
    for (ProfileItem& item : std::span(function).subspan(at)) item.line += count;
    Function added;
    for (int i = 0; i < count; ++i)
        added.push_back({.line = at + i + 1,
                         .cost = {.allocated = 7, .cpu = kNewLine},
                         .allocations = 1,
                         .operators = 1});
    function.insert(function.begin() + at, added.begin(), added.end());
}

LinePairs pairsOf(const Function& before, const Function& after) {
    const auto pointersTo = [](const Function& function) {
        ProfileItems items;
        for (const ProfileItem& item : function) items.push_back(&item);
        return items;
    };
    return pairLines(pointersTo(before), pointersTo(after));
}

/// How many lines stand against themselves, how many against another, and how many alone.
using Counts = std::array<int, 3>;

Counts countsOf(const LinePairs& lines) {
    Counts counts{};
    for (const auto& [a, b] : lines.pairs)
        ++counts[a == nullptr || b == nullptr ? 2 : a->cost.cpu == b->cost.cpu ? 0 : 1];
    return counts;
}

} // namespace

class LinePairsTest : public QObject {
    Q_OBJECT

private slots:
    void linesThatAreAllAlikeKeepTheirNumbers() {
        const Function all = generated(kLines, 1), tail(all.begin() + 500, all.end());
        const LinePairs same = pairsOf(all, all);
        QCOMPARE(countsOf(same), (Counts{kLines, 0, 0}));
        QVERIFY(!same.isRough);
        QCOMPARE(countsOf(pairsOf(all, tail)), (Counts{kLines - 500, 0, 500}));
    }

    void oneEditOfAnySizeIsFoundInAFunctionThatHasMoved() {
        const Function before = generated(kLines, 30);
        Function after = before;
        insertLines(after, kLines / 3, 5000);
        for (ProfileItem& item : after) item.line += 7;
        for (const LinePairs& lines : {pairsOf(before, after), pairsOf(after, before)}) {
            QCOMPARE(countsOf(lines), (Counts{kLines, 0, 5000}));
            QVERIFY(!lines.isRough);
        }
    }

    void smallEditsAllOverRepeatedLayersAreFound() {
        const Function before = generated(kLines / 5, 30);
        Function after = before;
        for (const int at : {9990, 7000, 6900, 2000, 10}) insertLines(after, at, 20);
        QCOMPARE(countsOf(pairsOf(before, after)), (Counts{kLines / 5, 0, 100}));
        QCOMPARE(countsOf(pairsOf(after, before)), (Counts{kLines / 5, 0, 100}));
    }

    void largeEditsAreFoundBetweenLinesThatStandOut() {
        const Function before = generated(kLines, kLines);
        Function after = before;
        after.erase(after.end() - 4000, after.end() - 1000);
        insertLines(after, 100, 3000);
        std::swap(after[20'000].cost.allocated, after[30'000].cost.allocated);
        QCOMPARE(countsOf(pairsOf(before, after)), (Counts{kLines - 3000, 0, 6000}));
    }

    void functionsWithNothingInCommonLoseNoLineAndGetANote() {
        Function other;
        insertLines(other, 0, 300);
        const Function function = generated(kLines / 5, 30);
        QCOMPARE(countsOf(pairsOf(function, other)), (Counts{0, 300, kLines / 5 - 300}));
        QCOMPARE(countsOf(pairsOf(other, function)), (Counts{0, 300, kLines / 5 - 300}));

        const Profile before{.steps = 1, .items = {function}}, after{.steps = 1, .items = {other}};
        const std::vector<std::string> notes = notesOf(diffOf(before, after));
        QCOMPARE(notes.size(), 1U);
        QVERIFY(notes[0].find("not every pairing was tried") != std::string::npos);
        QVERIFY(notesOf(diffOf(before, before)).empty());
    }
};

QTEST_APPLESS_MAIN(LinePairsTest)
#include "line_pairs_test.moc"
