// scale_benchmark PID FOLDER [MILLIONS]: makes a long capture of a running job's steps, and measures the real
// window.
#include <QApplication>
#include <QElapsedTimer>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "core/formats/save.h"
#include "core/ingest/crop.h"
#include "tests/benchmark/replay.h"
#include "ui/plots/timeline.h"
#include "ui/shell/main_window.h"

using namespace vramscope;

namespace {

double secondsOf(const QElapsedTimer& clock) {
    return static_cast<double>(clock.nsecsElapsed()) / 1e9;
}

void runFor(int milliseconds) {
    QEventLoop loop;
    QTimer::singleShot(milliseconds, &loop, &QEventLoop::quit);
    loop.exec();
}

/// Notes the first time that a timeline is painted.
class PaintWatch : public QObject {
public:
    bool eventFilter(QObject* watched, QEvent* event) override {
        if (event->type() == QEvent::Paint && dynamic_cast<ui::Timeline*>(watched) != nullptr) {
            if (paints++ == 0) QTimer::singleShot(0, this, [this] { firstAfter = secondsOf(clock); });
        }
        return false;
    }

    QElapsedTimer clock;
    int paints = 0;
    double firstAfter = 0;
};

/// From each move until all that it changed is on the screen, at 60 moves a second.
void timeFrames(const char* label, int count, const std::function<void(int)>& move) {
    std::vector<double> times;
    PaintWatch watch;
    qApp->installEventFilter(&watch);
    for (int frame = 0; frame < count; ++frame) {
        QElapsedTimer clock;
        clock.start();
        watch.paints = 1;
        move(frame);
        for (int round = 0; round < 2 || watch.paints == 1; ++round) QCoreApplication::processEvents();
        times.push_back(1e3 * secondsOf(clock));
        runFor(std::max(0, 16 - static_cast<int>(times.back())));
    }
    std::sort(times.begin(), times.end());
    std::cout << label << ": " << times[times.size() / 2] << " ms in the median, "
              << times[times.size() * 95 / 100] << " at the 95th percentile, " << times.back() << " at worst"
              << std::endl;
}

void timeMoves(const std::string& state, ui::ViewState& view) {
    view.showAll();
    view.zoom(0.95, 0.5);
    timeFrames((state + ", panning zoomed out").c_str(), 200,
               [&view](int frame) { view.pan(frame / 10 % 2 == 0 ? 0.002 : -0.002); });
    // Each dive goes to another place, from all of it down to microseconds, pans there, and comes back.
    constexpr int kDepth = 70, kPans = 20, kDive = 2 * kDepth + kPans;
    timeFrames((state + ", zooming and panning").c_str(), 4 * kDive, [&view](int frame) {
        const int step = frame % kDive;
        const int dive = frame / kDive;
        if (step >= kDepth && step < kDepth + kPans) return view.pan(0.15);
        view.zoom(step < kDepth ? 0.8 : 1.25, 0.15 + 0.2 * dive);
    });
}

void timeLive(const std::string& state, ui::ViewState& view) {
    view.setFollowing(true);
    timeFrames((state + ", following").c_str(), 600, [&view](int) { emit view.grew(); });
    timeMoves(state, view);
}

void capture(ui::MainWindow& window, pid_t job, const std::string& path, std::size_t events) {
    auto source = std::make_unique<testing::Replay>(job);
    source->hurriesTo = events;
    kill(job, SIGSTOP); // As if it ran on another machine, or on cores of its own.
    QElapsedTimer clock;
    clock.start();
    window.document().showCapture(CaptureSession::adopt(std::move(source), {path}), {});
    for (std::size_t fifth = 1; fifth <= 5; ++fifth) {
        while (window.view().recording().eventCount() < events / 5 * fifth) runFor(50);
        const auto count = static_cast<double>(window.view().recording().eventCount());
        std::cout << count / 1e6 << " million events, " << count / 1e6 / secondsOf(clock)
                  << " million a second, in " << testing::ownMemory("VmRSS:") << std::endl;
    }
    timeLive("live", window.view());
    kill(job, SIGCONT);
    timeLive("live beside the job", window.view());
    kill(job, SIGSTOP);
    std::cout << "after that, in " << testing::ownMemory("VmRSS:") << std::endl;
    window.document().session()->requestDetach();
    while (window.document().isCapturing()) runFor(50);
    window.document().close();
}

void open(ui::MainWindow& window, const std::string& path) {
    PaintWatch watch;
    watch.clock.start();
    qApp->installEventFilter(&watch);
    window.commands().open({QString::fromStdString(path)});
    std::cout << "first picture after " << watch.firstAfter << " s, all read after " << secondsOf(watch.clock)
              << " s" << std::endl;
    timeMoves("file", window.view());

    // All of it as JSON would fill the disk.
    const Recording& whole = window.view().recording();
    const RecordingPtr part = crop(whole, {0, whole.range.end / 50});
    Progress progress;
    saveAs(SaveFormat::ChromeTrace, *part, path + ".json", progress);
    const auto bytesEach = [](const std::string& file, const Recording& recording) {
        return static_cast<double>(std::filesystem::file_size(file)) /
               static_cast<double>(recording.eventCount());
    };
    std::cout << bytesEach(path, whole) << " bytes an event, "
              << bytesEach(path, whole) / bytesEach(path + ".json", *part) << " of Chrome JSON" << std::endl;
}

} // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    if (argc < 3) {
        std::cerr << "Usage: scale_benchmark PID FOLDER [MILLIONS OF EVENTS]\n";
        return 2;
    }
    const std::string folder = argv[2];
    qputenv("XDG_CONFIG_HOME", argv[2]);
    std::cout.precision(3);
    ui::MainWindow window;
    window.resize(1600, 900);
    window.show();
    const pid_t job = std::stoi(argv[1]);
    if (job != 0)
        capture(window, job, folder + "/long.vrs", (argc > 3 ? std::stoul(argv[3]) : 50) * 1'000'000);
    open(window, folder + "/long.vrs");
    if (job != 0) kill(job, SIGCONT);
}
