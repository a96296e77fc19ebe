// plan_view_benchmark RECORDING BATCH: measures the real window's Plan view, from a change of a control until
// the new curve is painted. The recording must be at the full level, of a model whose layers are blocks.*.
#include <QApplication>
#include <QCheckBox>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QSpinBox>
#include <iostream>

#include "core/base/median.h"
#include "core/base/text.h"
#include "ui/panels/answer_tabs.h"
#include "ui/panels/plan_panel.h"
#include "ui/shell/main_window.h"

using namespace vramscope;

namespace {

Duration untilDrawn(ui::PlanPanel& panel, const std::function<void()>& change) {
    QEventLoop loop;
    QObject::connect(&panel, &ui::PlanPanel::drawn, &loop, &QEventLoop::quit);
    QElapsedTimer clock;
    clock.start();
    change();
    loop.exec();
    panel.repaint();
    return clock.nsecsElapsed();
}

} // namespace

int main(int argc, char** argv) {
    constexpr int kChanges = 40;
    const QApplication application(argc, argv);
    if (argc != 3) return 2;
    ui::MainWindow window;
    window.resize(1600, 900);
    window.show();
    window.commands().open({argv[1]});
    auto& panel = *window.findChild<ui::PlanPanel*>();
    const auto open = [&window] { window.findChild<ui::AnswerTabs*>()->open(ui::AnswerTabs::Plan); };
    std::cout << "First curve: " << formatDuration(untilDrawn(panel, open)) << "\n";
    ui::PendingWork::finishAll();
    auto& batch = *panel.findChild<QSpinBox*>("planBatch");
    const auto measure = [&](const char* name) {
        std::vector<Duration> times;
        times.reserve(kChanges);
        for (int i = 1; i <= kChanges; ++i)
            times.push_back(untilDrawn(panel, [&] { batch.setValue(std::stoi(argv[2]) + i); }));
        std::cout << name << ": median " << formatDuration(upperMedian(times)) << ", longest "
                  << formatDuration(std::ranges::max(times)) << "\n";
    };
    measure("Batch");
    panel.findChild<QLineEdit*>("planCheckpoint")->setText("blocks.*");
    measure("With checkpointing");
    untilDrawn(panel, [&panel] { panel.findChild<QCheckBox*>("planBf16")->click(); });
    measure("And bf16");
    untilDrawn(panel, [&panel] { panel.findChild<QSpinBox*>("planShards")->setValue(4); });
    measure("And FSDP");
}
