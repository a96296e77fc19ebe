// `vramscope-gui`: the window. `vramscope` checks the arguments and then becomes this program.
#include <QApplication>
#include <QCommandLineParser>
#include <QIcon>
#include <QLoggingCategory>
#include <csignal>
#include <iostream>

#include "capture/host/remote/remote.h"
#include "capture/host/remote/s3.h"
#include "core/base/error.h"
#include "core/base/memory_reserve.h"
#include "core/base/text.h"
#include "core/folder/contents.h"
#include "ui/panels/remembered_splitter.h"
#include "ui/shell/main_window.h"
#include "ui/shell/pages/recording_page.h"
#include "ui/shell/settings/appearance.h"
#include "ui/state/failures.h"

namespace {

using namespace vramscope;

/// Any view can run out of memory, or fail to read a long recording back from its file.
class Application : public QApplication {
public:
    using QApplication::QApplication;

    bool notify(QObject* receiver, QEvent* event) override {
        try {
            return QApplication::notify(receiver, event);
        } catch (const std::exception& failure) {
            if (!ui::Failures::instance().report(failure)) throw;
            return true;
        }
    }
};

int exportPng(const QStringList& files, const QString& earlierRun, const std::string& output) {
    try {
        std::vector<std::string> paths;
        for (const QString& file : files) paths.push_back(file.toStdString());
        Progress progress;
        ui::ViewState view;
        ui::RecordingPage page(view);
        page.resize(1600, 1000);
        page.show();
        view.reset(openRecording(s3::localCopies(paths), {}, progress), false);
        if (!earlierRun.isEmpty())
            view.compareWith(openRecording(s3::localCopies({earlierRun.toStdString()})[0]));
        ui::RememberedSplitter::useSharesIn(page); // The same file gives the same picture for everyone.
        writeFile(output, page.toPng().toStdString());
        std::cerr << "vramscope: wrote " << printable(output) << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "vramscope: " << printable(failureText(error)) << '\n';
        return 1;
    }
}

} // namespace

int main(int argc, char** argv) {
    // Qt's own warnings, such as those of its offscreen platform, mean nothing to a user.
    QLoggingCategory::setFilterRules("default.warning=false");
    keepMemoryReserves();
    Application application(argc, argv);
    QApplication::setOrganizationName("vramscope");
    QApplication::setApplicationName("vramscope");
    std::signal(SIGXFSZ, [](int) {}); // A file size limit should fail the write, not end us.

    QCommandLineParser parser;
    parser.addHelpOption();
    parser.addPositionalArgument("file", "A file to open, or a snapshot and a trace of one run.");
    parser.addOptions({{"attach", "Attach to this process.", "[host:]pid"},
                       {"level", "memory, operators or full.", "level"},
                       {"budget", "Slow the job by at most this many per cent.", "percent"},
                       {"no-census", "Never pause a job to find who holds its memory."},
                       {"compare", "Compare with this earlier run.", "file"},
                       {"export-png", "Draw the file to this image and exit.", "path"}});
    parser.process(application);
    const QStringList files = parser.positionalArguments();
    const QString earlierRun = parser.value("compare");
    if (parser.isSet("export-png"))
        return exportPng(files, earlierRun, parser.value("export-png").toStdString());

    QApplication::setWindowIcon(QIcon(":/vramscope.png"));
    QApplication::setDesktopFileName("vramscope");
    if (ui::chosenAppearance() != ui::Appearance::System) ui::chooseAppearance(ui::chosenAppearance());
    ui::MainWindow window;

    if (parser.isSet("no-census")) window.commands().turnCensusesOff();
    window.show();
    QTimer::singleShot(0, &window, [&] {
        const CaptureLevel level = captureLevelNamed(parser.value("level").toStdString());
        if (const auto target = parseTarget(parser.value("attach").toStdString()))
            window.commands().attach(target->second, level, target->first, parser.value("budget").toDouble());
        window.commands().open(files);
        if (!earlierRun.isEmpty() && window.document().isOpen()) window.commands().compareWith({earlierRun});
    });
    return QApplication::exec();
}
