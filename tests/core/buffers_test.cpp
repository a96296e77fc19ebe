#include <QtTest/qtest.h>

#include <random>

#include "core/base/pages.h"
#include "core/formats/io/read_ahead.h"
#include "core/formats/io/sources.h"

using namespace vramscope;

class BuffersTest : public QObject {
    Q_OBJECT

private slots:
    void aBigArrayKeepsItsRowsAsItGrows() {
        using Row = std::array<std::uint32_t, 3>; // No page holds a whole number of them.
        constexpr std::uint32_t kRows = 5 * kHugePage / sizeof(Row);
        for (const std::uint32_t zeros : {0U, 10U, 100'000U, 400'000U}) {
            BigArray<Row> rows(zeros);
            for (std::uint32_t i = zeros; i < kRows; ++i) rows.append({i, 0, i});
            std::uint32_t right = 0;
            while (right < kRows && rows[right] == (right < zeros ? Row{} : Row{right, 0, right})) ++right;
            QCOMPARE(right, kRows);
        }
    }

    void aBigArrayCanOutgrowTheOneWhosePlaceItTook() {
        for (const std::size_t bytes : {std::size_t{0}, std::size_t{100}, 3 * kHugePage}) {
            auto rows = BigArray<std::size_t>::inPlaceOf(BigArray<char>(bytes));
            QCOMPARE(rows.size(), 0U);
            constexpr std::size_t kRows = kHugePage;
            for (std::size_t i = 0; i < kRows; ++i) rows.append(i);
            QCOMPARE(std::accumulate(rows.begin(), rows.end(), std::size_t{0}), kRows * (kRows - 1) / 2);
        }
    }

    void readingAheadGivesTheSameBytesHoweverTheyAreTaken() {
        std::mt19937 random(4);
        std::string bytes(9 << 20, '\0');
        for (char& byte : bytes) byte = static_cast<char>(random());
        for (const std::size_t most : {100U, 5000U, 300'000U, 5'000'000U}) {
            for (const bool onlyPeeks : {true, false}) {
                Input file(memorySource(bytes));
                Input input(readAheadSource(file), file);
                std::string taken;
                for (std::size_t count = 1; count > 0;) {
                    const std::size_t wanted = 1 + random() % most;
                    if (onlyPeeks || random() % 2 == 0) {
                        const std::string_view seen = input.peek(wanted);
                        QVERIFY(seen.size() >= std::min(wanted, bytes.size() - taken.size()));
                        count = std::min(seen.size(), 1 + wanted / 2);
                        taken += seen.substr(0, count);
                        input.skip(count);
                    } else {
                        std::string part(wanted, '\0');
                        taken.append(part, 0, count = input.readFully(part.data(), wanted));
                    }
                }
                QVERIFY(taken == bytes);
                QCOMPARE(input.position(), bytes.size());
            }
        }
    }
};

QTEST_APPLESS_MAIN(BuffersTest)
#include "buffers_test.moc"
