// Prints how long the memory panels take to answer for one moment, over moments all through a file.
#include <chrono>
#include <iostream>

#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/segment_map.h"
#include "core/analysis/query/lacks.h"
#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/folder/contents.h"
#include "core/present/tables/tables.h"
#include "core/present/views/flame.h"

using namespace vramscope;

namespace {

constexpr int kMoments = 200;

void measure(const char* title, TimeRange range, const std::function<void(Timestamp)>& answer) {
    std::vector<Duration> times;
    for (int i = 1; i <= kMoments; ++i) {
        const auto start = std::chrono::steady_clock::now();
        answer(range.start + range.duration() / kMoments * i);
        times.push_back(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    std::cout << "  " << title << ": median " << formatDuration(times[kMoments / 2]) << ", worst "
              << formatDuration(times.back()) << '\n';
}

} // namespace

int main(int argc, char** argv) {
    const RecordingPtr recording = openRecording(argc == 2 ? argv[1] : "");
    const auto space = mainSpace(*recording);
    if (lackOfBlocks(*recording, space)) return 0;
    const SpaceMemory& memory = recording->memory.at(*space);
    const auto tableBy = [&](GroupBy holders) {
        return [&, holders](Timestamp time) {
            makeTable(*recording, TableKind::Alive, Grouping::ByName, {{}, space, time, holders});
        };
    };
    measure("alive by site", recording->range, tableBy(GroupBy::Site));
    measure("alive by category", recording->range, tableBy(GroupBy::Category));
    measure("flame graph", recording->range,
            [&](Timestamp time) { flameAt(*recording, memory, momentAt(memory, time), false); });
    measure("segment map", recording->range,
            [&](Timestamp time) { segmentMapAt(memory, momentAt(memory, time)); });
}
