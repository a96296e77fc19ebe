#include "ui/panels/plan_controls.h"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/present/plan/plans.h"
#include "core/torch/alloc_conf.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QLineEdit* planField(const char* name, const QString& placeholder, const QString& toolTip) {
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setPlaceholderText(placeholder);
    field->setToolTip(toolTip);
    return field;
}

QSpinBox* planNumber(const char* name, int least, const QString& textOfLeast) {
    auto* number = new QSpinBox;
    number->setObjectName(name);
    number->setRange(least, static_cast<int>(plan::kLargestSize));
    number->setSpecialValueText(textOfLeast);
    return number;
}

} // namespace

PlanControls::PlanControls()
    : checkpoint_(planField("planCheckpoint", tr("Modules, as in blocks.*"),
                            tr("Patterns of paths or classes, with spaces between them"))),
      capacity_(
          planField("planCapacity", tr("Its size"), tr("Such as 80GiB. Empty means the recorded device."))),
      settings_(planField("planSettings", tr("Allocator settings"),
                          tr("A value of PYTORCH_CUDA_ALLOC_CONF. Empty means the job's own."))),
      optimizer_(new QComboBox),
      shards_(planNumber("planShards", 1, tr("No FSDP"))),
      bf16_(new QCheckBox(tr("bf16"))),
      drop_(new QCheckBox(tr("Drop what is held too long"))) {
    const QString help =
        tr("The one that was recorded. Beside an earlier run, give that run's first, as in 2,6.");
    recorded_ = {planField("planRecordedBatch", tr("recorded"), help),
                 planField("planRecordedSequence", tr("recorded"), help)};
    wanted_ = {planNumber("planBatch", 0, tr("the same")), planNumber("planSequence", 0, tr("the same"))};
    wanted_[1]->setSingleStep(64);
    optimizer_->setObjectName("planOptimizer");
    optimizer_->addItem(tr("As recorded"));
    for (int kind = 0; kind < static_cast<int>(plan::OptimizerKind::Count); ++kind)
        optimizer_->addItem(optimizerLabel(static_cast<plan::OptimizerKind>(kind)));
    shards_->setPrefix(tr("FSDP × "));
    bf16_->setObjectName("planBf16");
    drop_->setObjectName("planDrop");
    auto* largest = new QPushButton(tr("Largest"));
    largest->setToolTip(tr("Find the largest batch that surely fits"));

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(6, 4, 0, 0);
    grid->setVerticalSpacing(3);
    int row = 0;
    for (const QString& label :
         {tr("Batch"), tr("Sequence"), tr("Checkpoint"), tr("Optimizer"), tr("Device")})
        grid->addWidget(new QLabel(label), row++, 0);
    for (int axis = 0; axis < 2; ++axis) {
        grid->addWidget(recorded_[axis], axis, 1);
        grid->addWidget(wanted_[axis], axis, 2);
        connect(recorded_[axis], &QLineEdit::textEdited, this, &PlanControls::recordedChanged);
    }
    grid->addWidget(largest, 0, 3);
    grid->addWidget(checkpoint_, 2, 1, 1, 3);
    grid->addWidget(optimizer_, 3, 1, 1, 2);
    grid->addWidget(shards_, 3, 3);
    grid->addWidget(capacity_, 4, 1);
    grid->addWidget(settings_, 4, 2, 1, 2);
    grid->addWidget(bf16_, 5, 0);
    grid->addWidget(drop_, 5, 1, 1, 3);
    grid->setRowStretch(6, 1);
    for (int column = 1; column <= 3; ++column) grid->setColumnStretch(column, 1);
    for (QWidget* field : findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
        if (qobject_cast<QLabel*>(field) == nullptr && field != bf16_)
            field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }
    setFixedWidth(fontMetrics().horizontalAdvance('0') * 48);

    connect(largest, &QPushButton::clicked, this, &PlanControls::largestWanted);
    connect(optimizer_, &QComboBox::currentIndexChanged, this, &PlanControls::changed);
    for (QLineEdit* field : {checkpoint_, capacity_, settings_})
        connect(field, &QLineEdit::textEdited, this, &PlanControls::changed);
    for (QSpinBox* number : {wanted_[0], wanted_[1], shards_})
        connect(number, &QSpinBox::valueChanged, this, &PlanControls::changed);
    for (QCheckBox* box : {bf16_, drop_}) connect(box, &QCheckBox::toggled, this, &PlanControls::changed);
}

SizeRequest PlanControls::recorded(plan::Axis axis) const {
    const QString text = recorded_[static_cast<std::size_t>(axis)]->text().trimmed();
    return text.isEmpty() ? SizeRequest() : parseSizeRequest(text.toStdString());
}

plan::Changes PlanControls::changes() const {
    plan::Changes changes{.sizes = {wanted_[0]->value(), wanted_[1]->value()},
                          .usesBf16 = bf16_->isChecked(),
                          .shards = shards_->value(),
                          .dropsUnread = drop_->isChecked()};
    for (const QString& pattern : checkpoint_->text().split(' ', Qt::SkipEmptyParts))
        changes.checkpoint.push_back(pattern.toStdString());
    if (optimizer_->currentIndex() > 0)
        changes.optimizer = static_cast<plan::OptimizerKind>(optimizer_->currentIndex() - 1);
    if (!settings_->text().trimmed().isEmpty())
        changes.settings = parseAllocConf(settings_->text().toStdString());
    const std::string size = capacity_->text().trimmed().toStdString();
    changes.capacity = parseBytes(size);
    if (!size.empty() && !changes.capacity)
        throw Error("The device's size must be one such as 80GiB, or empty.");
    return changes;
}

void PlanControls::setChanges(const plan::Changes& changes) {
    const QSignalBlocker quiet(this);
    wanted_[0]->setValue(static_cast<int>(changes.sizes.batch));
    wanted_[1]->setValue(static_cast<int>(changes.sizes.sequence));
    checkpoint_->setText(qt(joined(changes.checkpoint, " ")));
    optimizer_->setCurrentIndex(changes.optimizer ? static_cast<int>(*changes.optimizer) + 1 : 0);
    shards_->setValue(static_cast<int>(changes.shards));
    bf16_->setChecked(changes.usesBf16);
    drop_->setChecked(changes.dropsUnread);
    settings_->setText(changes.settings ? qt(changes.settings->text) : QString());
}

void PlanControls::suggestSizes(plan::Sizes sizes) {
    recorded_[0]->setPlaceholderText(sizes.batch > 0 ? QString::number(sizes.batch) : tr("recorded"));
}

void PlanControls::clear() {
    setChanges({});
    suggestSizes({});
    for (QLineEdit* field : {recorded_[0], recorded_[1], capacity_}) field->clear();
}

} // namespace vramscope::ui
