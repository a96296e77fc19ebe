// The quick ways to sort and look up a trace's rows, against the standard library's plain ones.
#include <QtTest/qtest.h>

#include <map>
#include <random>

#include "core/formats/trace/id_index.h"

using namespace vramscope;

class OrderingTest : public QObject {
    Q_OBJECT

private slots:
    void sortingIsStableHoweverFarRowsAreFromTheirPlaces() {
        std::mt19937 random(1);
        const auto byKey = [](const auto& a, const auto& b) { return a.first < b.first; };
        for (const int size : {0, 1, 32, 33, 1000}) {
            for (const unsigned disorder : {1U, 5U, 5000U}) {
                std::vector<std::pair<std::uint64_t, int>> rows(size);
                for (int i = 0; i < size; ++i) rows[i] = {i / 3 + random() % disorder, i};
                auto expected = rows;
                std::ranges::stable_sort(expected, byKey);
                sortNearlySorted(rows, byKey);
                QCOMPARE(rows, expected);
            }
        }
    }

    void anIdGivesItsFirstValueInAnyOrderOfAsking() {
        std::mt19937 random(2);
        trace::IdIndex<int> index;
        std::map<std::int64_t, int> expected;
        for (int value = 0; value < 2000; ++value) {
            const auto id = static_cast<std::int64_t>(value + random() % 40);
            index.add(id, 0, value);
            expected.emplace(id, value);
        }
        QCOMPARE(index.finish(), 0);
        for (int turn = 0; turn < 4000; ++turn) {
            const auto id = static_cast<std::int64_t>(turn < 2000 ? turn + random() % 20 : random() % 2100);
            const int* found = index.find(id);
            QCOMPARE(found != nullptr ? *found : -1, expected.contains(id) ? expected[id] : -1);
        }
    }

    void anIdOfTwoProcessesGivesNothing() {
        trace::IdIndex<int> index;
        for (const std::uint32_t process : {0, 1, 2}) index.add(7, process, 70);
        index.add(8, 1, 80);
        QCOMPARE(index.finish(), 1);
        QVERIFY(index.find(7) == nullptr);
        QCOMPARE(*index.find(8), 80);
    }
};

QTEST_APPLESS_MAIN(OrderingTest)
#include "ordering_test.moc"
