#pragma once

#include <QTimer>
#include <QWidget>

#include "core/folder/folder.h"
#include "ui/panels/table_grid.h"
#include "ui/state/latest_job.h"

class QComboBox;
class QLabel;
class QPushButton;
class QTextBrowser;

namespace vramscope::ui {

/// A folder as ranks and iterations. It picks up new and changed files for as long as it is open.
class RanksPage : public QWidget {
    Q_OBJECT

public:
    RanksPage();
    ~RanksPage() override;

    /// A null `folder` closes the page. A downloaded folder, which has `copiedFrom`, is not watched.
    void setFolder(std::shared_ptr<const Folder> folder, const QString& copiedFrom = {});
    QString name() const;
    const std::shared_ptr<const Folder>& folder() const { return folder_; }
    void openChosenRanks();

signals:
    void folderChanged();
    void ranksChosen(const std::vector<vramscope::RankSummary>& ranks);

private:
    void lookAgain();
    void showHangs();
    void showIterations();
    void showIteration();
    void showTables();
    void sortBy(TableGrid* grid, int section);
    const Iteration& iteration() const;

    std::shared_ptr<const Folder> folder_;
    QString copiedFrom_;
    std::vector<Iteration> iterations_;
    TableModel ranks_, operators_, kernels_, collectives_;
    QComboBox* iteration_;
    QPushButton* open_;
    QLabel *title_, *verdict_, *problems_;
    TableGrid *rankGrid_, *operatorGrid_, *kernelGrid_, *collectiveGrid_;
    QTextBrowser* threads_;
    std::string hangs_;                       // In words.
    std::map<TableGrid*, TableOrder> orders_; // Of those that the user has sorted.
    QTimer watch_;
    std::shared_ptr<Progress> looking_;
    LatestJob job_{this};
};

} // namespace vramscope::ui
