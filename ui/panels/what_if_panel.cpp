#include "ui/panels/what_if_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/present/allocator/replays.h"
#include "core/present/words/why_missing.h"
#include "core/torch/alloc_conf.h"
#include "ui/panels/table_grid.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

WhatIfPanel::WhatIfPanel(ViewState& view)
    : view_(view),
      settings_(new QLineEdit),
      capacity_(new QLineEdit),
      grid_(new TableGrid(model_)),
      verdict_(new QLabel) {
    grid_->setObjectName("trials");
    settings_->setObjectName("allocConf");
    settings_->setPlaceholderText(tr("Other settings, as in max_split_size_mb:256"));
    settings_->setToolTip(tr("A value of PYTORCH_CUDA_ALLOC_CONF. Empty means the defaults."));
    capacity_->setObjectName("capacity");
    capacity_->setPlaceholderText(tr("Device size"));
    capacity_->setToolTip(tr("Such as 80GiB. Empty means the recorded device."));
    capacity_->setMaximumWidth(7 * fontMetrics().height());
    verdict_->setObjectName("verdict");
    verdict_->setTextFormat(Qt::PlainText);
    verdict_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    verdict_->setWordWrap(true);
    verdict_->setAlignment(Qt::AlignTop);
    verdict_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* replay = new QPushButton(tr("Replay"));
    auto* form = new QHBoxLayout;
    form->addWidget(settings_, 1);
    form->addWidget(capacity_);
    form->addWidget(replay);
    auto* side = new QVBoxLayout;
    side->setContentsMargins(6, 4, 6, 0);
    side->addLayout(form);
    side->addWidget(verdict_, 1);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(grid_, 1);
    layout->addLayout(side, 1);

    connect(replay, &QPushButton::clicked, this, &WhatIfPanel::tryOwnSettings);
    for (QLineEdit* edit : {settings_, capacity_})
        connect(edit, &QLineEdit::returnPressed, this, &WhatIfPanel::tryOwnSettings);
    connect(grid_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& rows) {
                if (!rows.isEmpty()) choose(rows.first().top());
            });
    connect(&view, &ViewState::replaced, this, &WhatIfPanel::forget);
    connect(&view, &ViewState::viewChanged, this, [this] {
        if (isVisible() && (!replayed_ || replayed_->first != view_.space())) tryUsualSettings();
    });
}

void WhatIfPanel::showEvent(QShowEvent*) {
    const SpaceMemory* memory = view_.memory();
    if (memory == nullptr || replayed_ != std::pair(*view_.space(), memory->events.size()))
        return tryUsualSettings();
    if (grid_->currentIndex().isValid()) choose(grid_->currentIndex().row());
}

void WhatIfPanel::forget() {
    job_.cancel();
    replayed_.reset();
    model_.setTable({});
    advice_ = {};
}

void WhatIfPanel::tryUsualSettings() {
    forget();
    const std::string why = whyMissing(view_.recording(), lackOfReplay(view_.recording(), view_.space()));
    verdict_->setText(why.empty() ? tr("Replaying…") : qt(why));
    grid_->setVisible(why.empty());
    if (!why.empty()) return;
    replayed_ = {*view_.space(), view_.memory()->events.size()};
    job_.submit([recording = view_.snapshot(),
                 space = replayed_->first] { return adviceFrom(WhatIf(*recording, space)); },
                [this](Advice advice) {
                    advice_ = std::move(advice);
                    showTrials(advice_.best.value_or(0));
                });
}

void WhatIfPanel::tryOwnSettings() {
    if (!replayed_) return;
    const std::string size = capacity_->text().trimmed().toStdString();
    if (!size.empty() && !parseBytes(size))
        return verdict_->setText(tr("The device's size must be one such as 80GiB, or empty."));
    verdict_->setText(tr("Replaying…"));
    job_.submit(
        [recording = view_.snapshot(), space = replayed_->first, text = settings_->text().toStdString(),
         capacity = parseBytes(size)] {
            try {
                return std::variant<Prediction, std::string>(
                    WhatIf(*recording, space).predict({parseAllocConf(text), capacity}));
            } catch (const Error& error) {
                return std::variant<Prediction, std::string>(error.what());
            }
        },
        [this](std::variant<Prediction, std::string> result) {
            if (const auto* problem = std::get_if<std::string>(&result))
                return verdict_->setText(qt(*problem));
            advice_.trials.push_back(std::get<Prediction>(std::move(result)));
            showTrials(advice_.trials.size() - 1);
        });
}

void WhatIfPanel::showTrials(std::size_t chosen) {
    Table table = trialsTable(advice_.trials);
    if (advice_.best) table.names[*advice_.best].shown += " (recommended)";
    model_.setTable(std::move(table));
    grid_->fitColumns();
    grid_->setCurrentIndex(model_.index(static_cast<int>(chosen), 0));
}

void WhatIfPanel::choose(std::size_t trial) {
    if (trial >= advice_.trials.size()) return;
    const Prediction& prediction = advice_.trials[trial];
    std::vector<std::string> lines{trial == advice_.best.value_or(0)
                                       ? conclusionOf(view_.recording(), advice_)
                                       : outcomeOf(view_.recording(), prediction)};
    for (std::string& note : notesOf(view_.recording(), prediction)) lines.push_back(std::move(note));
    verdict_->setText(qt(joined(lines, "\n")));
    view_.setPrediction(std::make_shared<Prediction>(prediction));
}

} // namespace vramscope::ui
