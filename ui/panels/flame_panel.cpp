#include "ui/panels/flame_panel.h"

#include <QCheckBox>

#include "core/analysis/findings/examination.h"
#include "core/analysis/memory/moments.h"
#include "core/base/text.h"
#include "core/present/words/why_missing.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"
#include "ui/state/refresher.h"

namespace vramscope::ui {

FlamePanel::FlamePanel(ViewState& view)
    : BoxCanvas(view), libraryFrames_(new QCheckBox(tr("Library frames"))) {
    libraryFrames_->setObjectName("libraryFrames");
    auto* refresher = new Refresher(this, view, [this] { recompute(); });
    connect(libraryFrames_, &QCheckBox::toggled, refresher, &Refresher::request);
    connect(&view, &ViewState::replaced, this, [this] {
        job_.cancel();
        nodes_.clear();
        rebuild(kCpu, {});
    });
}

QWidget* FlamePanel::controls() const {
    return libraryFrames_;
}

void FlamePanel::recompute() {
    const auto shown = view().space();
    std::string why = whyMissing(view().recording(), lackOfBlocks(view().recording(), shown));
    if (why.empty()) why = whyMissing(view().recording(), lackOfStacks(view().recording()));
    if (!why.empty()) {
        nodes_.clear();
        return rebuild(kCpu, qt(why));
    }
    job_.submit(
        [recording = view().snapshot(), space = *shown, time = view().moment(),
         withLibraries = libraryFrames_->isChecked()] {
            const SpaceMemory& memory = recording->memory.at(space);
            return flameAt(*recording, memory, momentAt(memory, time), withLibraries);
        },
        [this, space = *shown](std::vector<FlameNode> nodes) {
            // The zoom stays on the same frame, if that is still there.
            const auto isFocus = [this](const FlameNode& node) {
                return node.frame == nodes_[focus_].frame && node.label == nodes_[focus_].label;
            };
            const auto focus =
                nodes_.empty() ? nodes.end() : std::find_if(nodes.begin(), nodes.end(), isFocus);
            focus_ = focus != nodes.end() ? focus - nodes.begin() : 0;
            nodes_ = std::move(nodes);
            rebuild(space, tr("Nothing is allocated at this moment."));
        });
}

std::vector<BoxCanvas::Box> FlamePanel::layOut() const {
    std::vector<Box> boxes;
    if (nodes_.empty()) return boxes;
    const Theme theme(palette());
    const FlameNode& focus = nodes_[focus_];
    const double width = viewport()->width() - 8;
    const double row = fontMetrics().height() + 4;
    const auto xOf = [&](std::int64_t offset) {
        return 4 + width * std::clamp(static_cast<double>(offset - focus.offset) /
                                          static_cast<double>(std::max<std::int64_t>(1, focus.bytes)),
                                      0.0, 1.0);
    };
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
        const FlameNode& node = nodes_[i];
        const double left = xOf(node.offset);
        const double span = xOf(node.offset + node.bytes) - left;
        if (span < 0.3) continue;
        const bool isOwn =
            node.frame && !isLibraryFrame(view().recording(), view().recording().stacks[node.frame]);
        boxes.push_back({QRectF(left, 4 + node.depth * row, std::max(1.0, span - 1), row - 1),
                         isOwn ? Theme::forName(node.label) : theme.forGroup(-1),
                         qt(printable(node.label) + " · " + formatBytes(node.bytes)), node.largest, i});
    }
    return boxes;
}

QString FlamePanel::explanationOf(const Box& box) const {
    const FlameNode& node = nodes_[box.tag];
    const std::string file(node.frame ? view().recording().text(view().recording().stacks[node.frame].file)
                                      : "");
    return plainToolTip(node.label + "\n" + (file.empty() ? "" : file + "\n") + formatBytes(node.bytes) +
                        " in " + formatCount(node.blocks, "block") + ", " +
                        shareOf(node.bytes, nodes_[0].bytes) +
                        "\nClick for its largest block; double-click to zoom.");
}

void FlamePanel::open(const Box& box) {
    focus_ = box.tag;
    rebuild(space(), {});
}

} // namespace vramscope::ui
