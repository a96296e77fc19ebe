#include "ui/panels/diff_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

#include "core/analysis/query/overview.h"
#include "core/base/text.h"
#include "core/present/compare/changes.h"
#include "core/present/tables/owner_tables.h"
#include "core/present/views/headlines.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

DiffPanel::DiffPanel(ViewState& view)
    : view_(view), grid_(new TableGrid(model_)), subject_(new QComboBox), measures_(new QLabel) {
    grid_->setObjectName("changes");
    subject_->addItems({tr("By site"), tr("By module"), tr("By operator"), tr("By kernel"), tr("By owner")});
    measures_->setObjectName("measures");
    measures_->setTextFormat(Qt::PlainText);
    measures_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    measures_->setWordWrap(true);
    measures_->setAlignment(Qt::AlignTop);
    measures_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* side = new QVBoxLayout;
    side->setContentsMargins(6, 4, 6, 0);
    side->addWidget(subject_, 0, Qt::AlignLeft);
    side->addWidget(measures_, 1);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(grid_, 3);
    layout->addLayout(side, 2);
    connect(subject_, &QComboBox::currentIndexChanged, this, &DiffPanel::showChanges);
    connect(&view, &ViewState::comparisonChanged, this, &DiffPanel::recompute);
}

void DiffPanel::recompute() {
    job_.cancel();
    diff_.reset();
    model_.setTable({});
    if (!view_.earlierRun()) return;
    measures_->setText(tr("Comparing…"));
    job_.submit([before = view_.earlierRun(),
                 after = view_.snapshot()] { return diffOf(profileOf(*before), profileOf(*after)); },
                [this](Diff diff) {
                    diff_ = std::move(diff);
                    const auto first = std::find_if(diff_->changes.begin(), diff_->changes.end(),
                                                    [](const auto& changes) { return !changes.empty(); });
                    subject_->setCurrentIndex(
                        first != diff_->changes.end() ? static_cast<int>(first - diff_->changes.begin()) : 0);
                    showChanges();
                });
}

void DiffPanel::showChanges() {
    if (!diff_) return;
    const auto subject = static_cast<Subject>(subject_->currentIndex());
    Table table = subject < Subject::Count ? changeTable(*diff_, subject)
                  : diff_->owners
                      ? ownerChangeTable(*diff_->owners)
                      : Table{.whyEmpty = "Owners can be compared only if both runs have a census."};
    std::vector<std::string> lines{"From " + titleOf(*view_.earlierRun()) + " to this run:"};
    for (std::string& line : outlineOf(*diff_)) lines.push_back(std::move(line));
    if (table.rows.empty()) lines.push_back(table.whyEmpty);
    measures_->setText(qt(joined(lines, "\n")));
    model_.setTable(std::move(table));
    grid_->fitColumns();
}

} // namespace vramscope::ui
