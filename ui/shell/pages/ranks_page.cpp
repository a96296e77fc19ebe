#include "ui/shell/pages/ranks_page.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>

#include <utility>

#include "core/base/text.h"
#include "core/folder/hangs.h"
#include "core/present/compare/ranks.h"
#include "core/present/tables/bottleneck_tables.h"
#include "ui/panels/remembered_splitter.h"
#include "ui/panels/threads_panel.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

constexpr int kWatchPeriodMs = 1500;

QLabel* plainLabel(const char* name) {
    auto* label = new QLabel;
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

} // namespace

RanksPage::RanksPage()
    : iteration_(new QComboBox),
      open_(new QPushButton),
      title_(plainLabel("folder")),
      verdict_(plainLabel("rankVerdict")),
      problems_(plainLabel("folderProblems")),
      rankGrid_(new TableGrid(ranks_)),
      operatorGrid_(new TableGrid(operators_)),
      kernelGrid_(new TableGrid(kernels_)),
      collectiveGrid_(new TableGrid(collectives_)),
      threads_(new QTextBrowser) {
    threads_->setObjectName("rankThreads");
    iteration_->setObjectName("iteration");
    iteration_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    rankGrid_->setObjectName("ranks");
    rankGrid_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    open_->setToolTip(tr("Choose several ranks with Ctrl or Shift to see them on one time axis."));
    verdict_->setStyleSheet(
        "#rankVerdict { background: rgba(230, 159, 0, 28); border-left: 3px solid #E69F00; padding: 8px; }");
    auto* row = new QHBoxLayout;
    row->addWidget(iteration_);
    row->addWidget(title_, 1);
    row->addWidget(open_);
    auto* costs = new RememberedSplitter(Qt::Horizontal, {operatorGrid_, kernelGrid_});
    costs->arrange("rankCosts", {5500, 4500});
    auto* tables = new RememberedSplitter(Qt::Vertical, {rankGrid_, threads_, costs, collectiveGrid_});
    tables->arrange("rankParts", {3000, 4500, 4500, 2000});
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(row);
    layout->addWidget(verdict_);
    layout->addWidget(tables, 1);
    layout->addWidget(problems_);

    connect(iteration_, &QComboBox::activated, this, &RanksPage::showIteration);
    connect(open_, &QPushButton::clicked, this, &RanksPage::openChosenRanks);
    connect(rankGrid_, &QTableView::activated, this, &RanksPage::openChosenRanks);
    connect(rankGrid_->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
        const qsizetype count = rankGrid_->selectionModel()->selectedRows().size();
        open_->setText(count > 1 ? tr("Open %1 ranks together").arg(count) : tr("Open rank"));
    });
    for (TableGrid* grid : {rankGrid_, operatorGrid_, kernelGrid_, collectiveGrid_})
        connect(grid->horizontalHeader(), &QHeaderView::sectionClicked, this,
                [this, grid](int section) { sortBy(grid, section); });
    watch_.setSingleShot(true);
    connect(&watch_, &QTimer::timeout, this, &RanksPage::lookAgain);
}

RanksPage::~RanksPage() {
    if (looking_) looking_->cancel();
}

void RanksPage::setFolder(std::shared_ptr<const Folder> folder, const QString& copiedFrom) {
    if (looking_) looking_->cancel();
    job_.cancel();
    watch_.stop();
    folder_ = std::move(folder);
    copiedFrom_ = copiedFrom;
    iteration_->clear();
    emit folderChanged();
    if (!folder_) return;
    showIterations();
    if (copiedFrom.isEmpty() && folder_->isDirectory()) watch_.start(kWatchPeriodMs);
}

QString RanksPage::name() const {
    return copiedFrom_.isEmpty() ? qt(folder_->path()) : copiedFrom_;
}

// The folder is polled, because ranks often write to network file systems, where change notifications do not
// arrive.
void RanksPage::lookAgain() {
    looking_ = std::make_shared<Progress>();
    job_.submit(
        [known = folder_, progress = looking_]() -> std::shared_ptr<const Folder> {
            try {
                auto folder = std::make_shared<Folder>(*known);
                return folder->refresh({}, *progress) ? folder : nullptr;
            } catch (const Cancelled&) {
                return nullptr;
            }
        },
        [this](std::shared_ptr<const Folder> changed) {
            watch_.start(kWatchPeriodMs);
            if (!changed) return;
            folder_ = std::move(changed);
            showIterations();
        });
}

void RanksPage::showHangs() {
    hangs_.clear();
    QString html;
    for (const FolderHang& hang : hangsIn(*folder_)) {
        hangs_ += hang.verdict.message + " " + hang.verdict.remedy + " ";
        html += threadsHtml(hang.threads, Theme(palette()));
    }
    threads_->setHtml(html);
    threads_->setVisible(!html.isEmpty());
}

void RanksPage::showIterations() {
    showHangs();
    // The newest is followed, unless the user has gone back.
    const bool hasGoneBack = iteration_->currentIndex() + 1 < iteration_->count();
    const std::vector<Iteration> earlier = std::exchange(iterations_, folder_->iterations());
    const auto keyOf = [](const Iteration& each) {
        return std::tie(each.number, each.isAtExit, each.series, each.round);
    };
    const auto chosen =
        hasGoneBack ? std::ranges::find(iterations_, keyOf(earlier[iteration_->currentIndex()]), keyOf)
                    : iterations_.end();
    iteration_->clear();
    for (const Iteration& iteration : iterations_) iteration_->addItem(qt(nameOf(iteration)));
    iteration_->setCurrentIndex(chosen != iterations_.end() ? static_cast<int>(chosen - iterations_.begin())
                                                            : iteration_->count() - 1);
    iteration_->setVisible(!iterations_.empty());
    const std::vector<std::string> problems = folder_->problems();
    problems_->setText(
        problems.empty()
            ? QString()
            : qt(problems[0] + (problems.size() > 1
                                    ? " (and " + formatCount(std::ssize(problems) - 1, "more file") + ")"
                                    : "")));
    problems_->setToolTip(plainToolTip(joined(problems, "\n")));
    problems_->setVisible(!problems.empty());
    showIteration();
}

void RanksPage::showIteration() {
    const Iteration& iteration = this->iteration();
    title_->setText((!copiedFrom_.isEmpty()   ? tr("%1, downloaded from %2")
                     : folder_->isDirectory() ? tr("%1 in %2, which is being watched")
                                              : tr("%1 in %2"))
                        .arg(qt(formatCount(std::ssize(iteration.ranks), "rank")), name()));
    const std::string verdict = hangs_ + describe(iteration);
    verdict_->setText(iteration.ranks.empty() && hangs_.empty()
                          ? tr("There are no recordings, snapshots or traces here yet.")
                          : qt(verdict));
    verdict_->setVisible(!verdict_->text().isEmpty());
    showTables();
    open_->setEnabled(!iteration.ranks.empty());
    if (iteration.ranks.empty() || rankGrid_->selectionModel()->hasSelection()) return;
    const auto late = iteration.straggler();
    const RankSummary* first = late ? late->rank : iteration.worstInMemory();
    const auto& rows = ranks_.table().rows;
    const auto row = std::find_if(rows.begin(), rows.end(), [&](const Table::Row& each) {
        return &iteration.ranks[each.name] == first;
    });
    rankGrid_->selectRow(row != rows.end() ? static_cast<int>(row - rows.begin()) : 0);
}

const Iteration& RanksPage::iteration() const {
    static const Iteration none;
    return iteration_->currentIndex() >= 0 ? iterations_[iteration_->currentIndex()] : none;
}

void RanksPage::showTables() {
    const auto show = [this](TableGrid* grid, TableModel& model, Table table) {
        const auto order = orders_.find(grid);
        if (order != orders_.end()) arrange(table, order->second);
        grid->horizontalHeader()->setSortIndicatorShown(order != orders_.end());
        grid->setVisible(!table.rows.empty());
        model.setTable(std::move(table));
        grid->fitColumns();
    };
    show(rankGrid_, ranks_, rankTable(iteration()));
    show(operatorGrid_, operators_, operatorsAcrossRanks(iteration()));
    show(kernelGrid_, kernels_, kernelsAcrossRanks(iteration()));
    show(collectiveGrid_, collectives_, collectiveTable(iteration().collectives()));
}

void RanksPage::sortBy(TableGrid* grid, int section) {
    TableOrder& order = orders_[grid];
    order = {.sortBy = section - 1,
             .descending = order.sortBy == section - 1 ? !order.descending : section != 0};
    grid->horizontalHeader()->setSortIndicator(section,
                                               order.descending ? Qt::DescendingOrder : Qt::AscendingOrder);
    if (grid == rankGrid_ && section == 0)
        orders_.erase(grid); // By number, where names would put 10 before 2.
    grid->clearSelection();
    showIteration();
}

void RanksPage::openChosenRanks() {
    std::vector<RankSummary> chosen;
    for (int row = 0; row < ranks_.rowCount({}); ++row) {
        if (rankGrid_->selectionModel()->isRowSelected(row))
            chosen.push_back(iteration().ranks[ranks_.table().rows[row].name]);
    }
    if (!chosen.empty()) emit ranksChosen(chosen);
}

} // namespace vramscope::ui
