#pragma once

#include "core/present/views/flame.h"
#include "ui/panels/box_canvas.h"

class QCheckBox;

namespace vramscope::ui {

/// What is alive at the shared moment, by stack, with the outermost frame on top.
class FlamePanel : public BoxCanvas {
    Q_OBJECT

public:
    explicit FlamePanel(ViewState& view);

    /// For the row of the tabs.
    QWidget* controls() const;

protected:
    std::vector<Box> layOut() const override;
    QString explanationOf(const Box& box) const override;
    void open(const Box& box) override;

private:
    void recompute();

    QCheckBox* libraryFrames_;
    std::vector<FlameNode> nodes_;
    std::size_t focus_ = 0; // The node that fills the width.
    LatestJob job_{this};
};

} // namespace vramscope::ui
