#include <QMessageBox>

#include "ui/shell/menus/menus.h"

namespace vramscope::ui {
namespace {

void showGestures(QWidget* window) {
    const QList<std::pair<QString, QString>> gestures{
        {QObject::tr("Wheel"), QObject::tr("Zoom at the pointer. Over the track names, scroll")},
        {QObject::tr("Ctrl and the wheel"), QObject::tr("Zoom in on bytes")},
        {QObject::tr("Drag"), QObject::tr("Pan")},
        {QObject::tr("Shift and drag"), QObject::tr("Mark a range, which the tables then cover")},
        {QObject::tr("Point"), QObject::tr("See that moment in Alive, Flame and Segments")},
        {QObject::tr("Click"), QObject::tr("Select an event, and keep its moment")},
        {QObject::tr("Double-click a row"), QObject::tr("Zoom to it")},
        {QObject::tr("Click a track's name"), QObject::tr("Collapse or expand it")},
        {QObject::tr("Right-click"), QObject::tr("Copy a table or a stack, or pin a track")}};
    QString rows;
    for (const auto& [gesture, effect] : gestures)
        rows += "<tr><td><nobr><b>" + gesture + "</b></nobr></td><td><nobr>" + effect + "</nobr></td></tr>";
    QMessageBox(QMessageBox::NoIcon, QObject::tr("Mouse and keys"),
                "<table cellspacing=6>" + rows + "</table><p>" +
                    QObject::tr("W, A, S and D move the view. The menus show the other keys.") + "</p>",
                QMessageBox::Close, window)
        .exec();
}

void showAbout(QWidget* window) {
    QMessageBox::about(
        window, QObject::tr("About vramscope"),
        QObject::tr(
            "<h3>vramscope %1</h3><p>A profiler for the GPU memory and kernels of PyTorch jobs.</p>"
            "<p>The source is under the MIT licence. This program links QCustomPlot, and so is under the "
            "GNU GPL, version 3.</p>")
            .arg(VRAMSCOPE_VERSION));
}

} // namespace

void fillHelpMenu(QMenu* menu, QWidget& window) {
    addEntry(menu, "gestures", QObject::tr("&Mouse and keys"), Qt::Key_F1,
             [&window] { showGestures(&window); });
    addEntry(menu, "about", QObject::tr("&About"), {}, [&window] { showAbout(&window); });
}

} // namespace vramscope::ui
