#include "ui/panels/table_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "core/base/text.h"
#include "ui/panels/table_grid.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

constexpr std::size_t kTopRows = 20;

QComboBox* choice(const char* name, const QStringList& items) {
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->addItems(items);
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    return box;
}

} // namespace

TablePanel::TablePanel(ViewState& view)
    : view_(view),
      controls_(new QWidget),
      filter_(new QLineEdit),
      grouping_(choice("grouping", {})),
      limit_(choice("limit", {tr("Top %1").arg(kTopRows), tr("All")})),
      scope_(choice("scope", {tr("Visible range"), tr("Everything")})),
      holders_(choice("holders", groupByTitles())),
      grid_(new TableGrid(model_)),
      message_(new QLabel),
      note_(new QLabel) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(2);
    buildControls();
    buildGrid();

    connect(&view, &ViewState::viewChanged, this, [this] {
        job_.cancelIfSlow();
        recomputeSoon();
    });
    patience_.setSingleShot(true);
    patience_.setInterval(700);
    connect(&patience_, &QTimer::timeout, this, [this] { // The rows on show are of another range.
        note_->setText(tr("Counting…"));
        note_->show();
    });
    connect(&job_, &LatestJob::failed, this, [this] {
        Table none;
        none.whyEmpty = "This table could not be made. The status bar says why.";
        showTable(std::move(none));
    });
    connect(&view, &ViewState::grew, this, &TablePanel::recomputeSoon);
    connect(&view, &ViewState::momentChanged, this, [this] {
        if (kind_ >= TableKind::Alive) recompute();
    });
    connect(&view, &ViewState::replaced, this, [this] {
        job_.cancel();
        const QScopedValueRollback updating(isUpdating_, true);
        chosen_ = {};
        model_.setTable({}); // Its rows refer to the old recording.
        order_ = {};
        recompute();
    });
}

void TablePanel::buildControls() {
    filter_->setObjectName("filter");
    filter_->setPlaceholderText(tr("Filter by name"));
    filter_->setClearButtonEnabled(true);
    auto* controls = new QHBoxLayout(controls_);
    controls->setContentsMargins(0, 0, 0, 0);
    controls->setSpacing(6);
    controls->addWidget(filter_, 1);
    for (QComboBox* box : {grouping_, holders_, limit_, scope_}) {
        controls->addWidget(box);
        connect(box, &QComboBox::currentIndexChanged, this, &TablePanel::recompute);
    }
    connect(filter_, &QLineEdit::textChanged, this, &TablePanel::recompute);
}

void TablePanel::setKind(TableKind kind) {
    job_.cancelIfSlow();
    kind_ = kind;
    order_ = {};
    using Choices = std::vector<std::pair<QString, Grouping>>;
    const Choices choices =
        kind == TableKind::Idle
            ? Choices{{tr("By cause"), Grouping::ByName}, {tr("By gap"), Grouping::ByCall}}
        : kind == TableKind::Path
            ? Choices{{tr("By cause"), Grouping::ByName}, {tr("By name"), Grouping::ByCall}}
        : kind == TableKind::Modules ? Choices{{tr("Tree"), Grouping::AsTree}, {tr("List"), Grouping::ByName}}
        : kind < TableKind::Modules
            ? Choices{{tr("By name"), Grouping::ByName},
                      {tr("By call"), Grouping::ByCall},
                      {kind == TableKind::Kernels ? tr("By grid") : tr("By shape"), Grouping::ByShape}}
            : Choices();
    const QSignalBlocker blocker(grouping_);
    const QVariant chosen = grouping_->currentIndex() > 0 ? grouping_->currentData() : QVariant();
    grouping_->clear();
    for (const auto& [text, grouping] : choices) grouping_->addItem(text, static_cast<int>(grouping));
    grouping_->setCurrentIndex(std::max(0, grouping_->findData(chosen)));
    grouping_->setVisible(!choices.empty());
    holders_->setVisible(kind == TableKind::Alive);
    scope_->setVisible(kind < TableKind::Alive);
    recompute();
}

Grouping TablePanel::grouping() const {
    return static_cast<Grouping>(grouping_->currentData().toInt());
}

void TablePanel::buildGrid() {
    grid_->setObjectName("table");
    QHeaderView* header = grid_->horizontalHeader();
    header->setSortIndicatorShown(true);
    note_->setObjectName("tableNote");
    note_->setTextFormat(Qt::PlainText);
    note_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    note_->setWordWrap(true);
    note_->setMargin(3);
    layout()->addWidget(note_);
    layout()->addWidget(grid_);
    grid_->installEventFilter(this);
    grid_->viewport()->installEventFilter(this);

    message_->setObjectName("whyEmpty");
    message_->setTextFormat(Qt::PlainText);
    message_->setAlignment(Qt::AlignCenter);
    message_->setWordWrap(true);
    (new QVBoxLayout(grid_->viewport()))->addWidget(message_);

    connect(header, &QHeaderView::sectionClicked, this, &TablePanel::sortBy);
    connect(grid_, &QTableView::pressed, this, &TablePanel::activate);
    connect(grid_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& rows) {
                if (!isUpdating_ && !rows.isEmpty()) activate(rows.first().topLeft());
            });
    connect(&view_, &ViewState::selectionChanged, this, &TablePanel::highlightSelection);
    connect(grid_, &QTableView::doubleClicked, this, [this] {
        if (!chosenRange_) return view_.fit();
        view_.showAround(*chosenRange_);
    });
}

void TablePanel::focusFilter() {
    filter_->setFocus();
    filter_->selectAll();
}

bool TablePanel::isDescending() const {
    return order_.sortBy ? order_.descending : !model_.table().ranksAscending;
}

void TablePanel::sortBy(int section) {
    const int column = section - 1;
    order_.descending =
        column == order_.sortBy.value_or(model_.table().rankedBy) ? !isDescending() : section != 0;
    order_.sortBy = column;
    recompute();
}

void TablePanel::activate(const QModelIndex& index) {
    const Table::Row row = model_.table().rows[index.row()];
    chosen_ = {model_.table().names[row.name].full, row.example};
    view_.reveal(row.example);
    if (kind_ <= TableKind::Modules && grouping() != Grouping::ByCall) view_.highlightRow(grouping());
    chosenRange_ = row.range;
    if (row.range && kind_ == TableKind::Steps && view_.visible().overlap(*row.range) == 0)
        view_.showAround(*row.range);
}

void TablePanel::toggleBranch(const QModelIndex& index) {
    const std::string& name = model_.table().names[model_.table().rows[index.row()].name].full;
    if (order_.toggled.erase(name) == 0) order_.toggled.insert(name);
    recompute();
}

bool TablePanel::eventFilter(QObject* watched, QEvent* event) {
    const bool isPress =
        event->type() == QEvent::MouseButtonPress || event->type() == QEvent::MouseButtonDblClick;
    if (isPress && watched == grid_->viewport() &&
        grid_->isOnBranch(static_cast<QMouseEvent*>(event)->pos())) {
        toggleBranch(grid_->indexAt(static_cast<QMouseEvent*>(event)->pos()));
        return true;
    }
    if (event->type() != QEvent::KeyPress || !grid_->currentIndex().isValid()) return false;
    const int key = static_cast<QKeyEvent*>(event)->key();
    const Table::Branch branch = model_.table().rows[grid_->currentIndex().row()].branch;
    const bool toggles = (key == Qt::Key_Left && branch == Table::Branch::Open) ||
                         (key == Qt::Key_Right && branch == Table::Branch::Closed);
    if (toggles) toggleBranch(grid_->currentIndex());
    return toggles;
}

// The chosen row stays highlighted when it moves in the table, and when its costliest call changes.
void TablePanel::highlightSelection() {
    const Table& table = model_.table();
    const bool followsName = grouping() != Grouping::ByCall && chosen_.second == view_.selection();
    const auto found = std::find_if(table.rows.begin(), table.rows.end(), [&](const Table::Row& row) {
        return (row.example.index() != 0 && row.example == view_.selection()) ||
               (followsName && table.names[row.name].full == chosen_.first);
    });
    const QScopedValueRollback updating(isUpdating_, true);
    grid_->setAutoScroll(false);
    grid_->setCurrentIndex(
        model_.index(found != table.rows.end() ? static_cast<int>(found - table.rows.begin()) : -1, 0));
    grid_->setAutoScroll(true);
}

void TablePanel::recomputeSoon() {
    if (!throttle_.isActive()) throttle_.start(view_.isLive() ? 250 : 40);
}

std::function<Table()> TablePanel::tableMaker(std::size_t limit) const {
    const bool followsView = scope_->currentIndex() == 0;
    const TimeRange wanted = followsView ? view_.marked().value_or(view_.visible()) : view_.recording().range;
    const Scope scope{view_.affordablePartOf(wanted), view_.space(), view_.moment(),
                      static_cast<GroupBy>(holders_->currentIndex())};
    const std::string note = scope.range == wanted || kind_ >= TableKind::Alive
                                 ? ""
                                 : "The range has too many events, so this covers only its last " +
                                       formatDuration(scope.range.duration()) + ". ";
    TableOrder order = order_;
    order.filter = filter_->text().toStdString();
    order.limit = limit;
    return [recording = view_.snapshot(), kind = kind_,
            grouping = limit == SIZE_MAX && grouping() == Grouping::AsTree ? Grouping::ByName : grouping(),
            scope, order, note] {
        Table table = makeTable(*recording, kind, grouping, scope, order);
        table.note.insert(0, note);
        return table;
    };
}

void TablePanel::recompute() {
    scope_->setItemText(0, view_.marked() ? tr("Marked range") : tr("Visible range"));
    const bool isTree = grouping() == Grouping::AsTree;
    limit_->setVisible(!isTree && kind_ != TableKind::Steps);
    if (!view_.isLive() && !patience_.isActive()) patience_.start();
    job_.submit(tableMaker(isTree || (limit_->currentIndex() == 0 && kind_ != TableKind::Steps) ? kTopRows
                                                                                                : SIZE_MAX),
                [this](Table table) { showTable(std::move(table)); });
}

void TablePanel::showTable(Table table) {
    patience_.stop();
    note_->setText(qt(table.note));
    note_->setVisible(!table.note.empty());
    message_->setText(qt(table.whyEmpty));
    message_->setVisible(table.rows.empty());
    limit_->setItemText(1, tr("All %1").arg(qt(formatCount(static_cast<std::int64_t>(table.matchingRows)))));
    const int sortedSection = order_.sortBy.value_or(table.rankedBy) + 1;
    const QScopedValueRollback updating(isUpdating_, true);
    model_.setTable(std::move(table));
    grid_->fitColumns();
    grid_->horizontalHeader()->setSortIndicator(sortedSection,
                                                isDescending() ? Qt::DescendingOrder : Qt::AscendingOrder);
    highlightSelection();
}

} // namespace vramscope::ui
