#pragma once

#include <QWidget>

#include "core/present/plan/requests.h"

class QCheckBox;
class QComboBox;
class QLineEdit;
class QSpinBox;

namespace vramscope::ui {

/// The form in which a plan is asked for.
class PlanControls : public QWidget {
    Q_OBJECT

public:
    PlanControls();

    // These throw Error for a text that cannot be read.
    SizeRequest recorded(plan::Axis axis) const;
    plan::Changes changes() const;

    /// Leaves the recorded sizes as they are, and sends no signal.
    void setChanges(const plan::Changes& changes);
    /// What stands for an empty field of recorded sizes.
    void suggestSizes(plan::Sizes sizes);
    void clear();

signals:
    void recordedChanged();
    void changed();
    void largestWanted();

private:
    std::array<QLineEdit*, 2> recorded_{}; // By axis.
    std::array<QSpinBox*, 2> wanted_{};
    QLineEdit *checkpoint_, *capacity_, *settings_;
    QComboBox* optimizer_;
    QSpinBox* shards_;
    QCheckBox *bf16_, *drop_;
};

} // namespace vramscope::ui
