#pragma once

#include <QWidget>

#include "core/base/progress.h"
#include "core/formats/save.h"
#include "ui/state/document.h"

namespace vramscope::ui {

class RanksPage;
class RecordingPage;

/// Writes what is on show to a file that the user chooses. A failure is shown.
class Exports : public QObject {
    Q_OBJECT

public:
    Exports(QWidget* window, Document& document, const ViewState& view, RecordingPage& page,
            const RanksPage& ranks);

    /// False if it failed or was cancelled.
    bool save();
    void exportPng();
    void exportHtml();
    void exportTrace();
    void exportSnapshot();
    void exportCsv();

signals:
    void wrote(const QString& path);

private:
    QString choosePath(const QString& title, const QString& suffix);
    /// Does nothing for an empty path, which is a cancelled dialog.
    bool write(const QString& path, const std::function<void(const std::string&)>& writer,
               Progress* progress = nullptr);
    bool writeAs(SaveFormat format, const QString& path, const RecordingPtr& recording);

    QWidget* window_;
    Document& document_;
    const ViewState& view_;
    RecordingPage& page_;
    const RanksPage& ranks_;
};

} // namespace vramscope::ui
