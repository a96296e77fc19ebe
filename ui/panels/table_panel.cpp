#include "ui/panels/table_panel.h"

#include <QBoxLayout>
#include <QComboBox>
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
      grouping_(choice("grouping", {tr("By name"), tr("By call")})),
      limit_(choice("limit", {tr("Top %1").arg(kTopRows), tr("All")})),
      scope_(choice("scope", {tr("Visible range"), tr("Everything")})),
      holders_(choice("holders", {tr("By site"), tr("By module"), tr("By category"), tr("By stream")})),
      grid_(new TableGrid(model_)),
      message_(new QLabel) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(2);
    buildControls();
    buildGrid();

    throttle_.setSingleShot(true);
    connect(&throttle_, &QTimer::timeout, this, &TablePanel::recompute);
    connect(&view, &ViewState::viewChanged, this, &TablePanel::recomputeSoon);
    connect(&view, &ViewState::grew, this, &TablePanel::recomputeSoon);
    connect(&view, &ViewState::momentChanged, this, [this] {
        if (kind_ == TableKind::Alive) recompute();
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
    kind_ = kind;
    order_ = {};
    grouping_->setVisible(kind < TableKind::Modules || kind == TableKind::Idle);
    grouping_->setItemText(0, kind == TableKind::Idle ? tr("By cause") : tr("By name"));
    grouping_->setItemText(1, kind == TableKind::Idle ? tr("By gap") : tr("By call"));
    holders_->setVisible(kind == TableKind::Alive);
    scope_->setVisible(kind != TableKind::Alive);
    recompute();
}

void TablePanel::buildGrid() {
    grid_->setObjectName("table");
    QHeaderView* header = grid_->horizontalHeader();
    header->setSortIndicatorShown(true);
    layout()->addWidget(grid_);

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
    chosenRange_ = row.range;
}

// The row that was chosen stays highlighted as it moves, and as its costliest call changes.
void TablePanel::highlightSelection() {
    const Table& table = model_.table();
    const bool followsName =
        (grouping_->currentIndex() == 0 || grouping_->isHidden()) && chosen_.second == view_.selection();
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
    const Scope scope{followsView ? view_.marked().value_or(view_.visible()) : view_.recording().range,
                      view_.device(), view_.moment(), static_cast<GroupBy>(holders_->currentIndex())};
    TableOrder order = order_;
    order.filter = filter_->text().toStdString();
    order.limit = limit;
    return [recording = view_.snapshot(), kind = kind_,
            grouping = static_cast<Grouping>(grouping_->currentIndex()), scope,
            order] { return makeTable(*recording, kind, grouping, scope, order); };
}

void TablePanel::recompute() {
    scope_->setItemText(0, view_.marked() ? tr("Marked range") : tr("Visible range"));
    job_.submit(tableMaker(limit_->currentIndex() == 0 ? kTopRows : SIZE_MAX),
                [this](Table table) { showTable(std::move(table)); });
}

void TablePanel::showTable(Table table) {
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
