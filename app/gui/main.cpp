// `vramscope-gui`: the window. `vramscope` checks the arguments and then becomes this program.
#include <QApplication>
#include <QCommandLineParser>
#include <QLoggingCategory>
#include <csignal>
#include <iostream>

#include "core/base/text.h"
#include "core/formats/open.h"
#include "ui/shell/main_window.h"
#include "ui/shell/recording_page.h"

namespace {

using namespace vramscope;

int exportPng(const std::string& path, const std::string& output) {
    try {
        ui::ViewState view;
        ui::RecordingPage page(view);
        page.resize(1600, 1000);
        page.show();
        view.reset(openRecording(path), false);
        writeFile(output, page.toPng().toStdString());
        std::cerr << "vramscope: wrote " << printable(output) << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "vramscope: " << printable(error.what()) << '\n';
        return 1;
    }
}

} // namespace

int main(int argc, char** argv) {
    // Qt's own warnings, such as those of its offscreen platform, mean nothing to a user.
    QLoggingCategory::setFilterRules("default.warning=false");
    QApplication application(argc, argv);
    QApplication::setOrganizationName("vramscope");
    QApplication::setApplicationName("vramscope");
    std::signal(SIGXFSZ, [](int) {}); // A file size limit should fail the write, not end us.

    QCommandLineParser parser;
    parser.addHelpOption();
    parser.addPositionalArgument("file", "A recording to open.");
    parser.addOptions({{"attach", "Attach to this process.", "pid"},
                       {"level", "memory or operators.", "level"},
                       {"export-png", "Draw the file to this image and exit.", "path"}});
    parser.process(application);
    const QString file = parser.positionalArguments().value(0);
    if (parser.isSet("export-png"))
        return exportPng(file.toStdString(), parser.value("export-png").toStdString());

    ui::MainWindow window;
    window.show();
    QTimer::singleShot(0, &window, [&] {
        const CaptureLevel level =
            parser.value("level") == "memory" ? CaptureLevel::Memory : CaptureLevel::Operators;
        if (parser.isSet("attach")) window.commands().attach(parser.value("attach").toInt(), level);
        if (!file.isEmpty()) window.commands().open(file);
    });
    return QApplication::exec();
}
