#pragma once

#include "core/analysis/memory/segment_map.h"
#include "core/base/hash_map.h"
#include "ui/panels/box_canvas.h"

namespace vramscope::ui {

/// The allocator's segments at the shared moment, with their blocks and holes in order of address.
class SegmentPanel : public BoxCanvas {
    Q_OBJECT

public:
    explicit SegmentPanel(ViewState& view);

protected:
    std::vector<Box> layOut() const override;
    QString explanationOf(const Box& box) const override;

private:
    struct Content {
        SegmentMap map;
        HashMap<std::uint64_t, int> colors; // By the raw id of each block that matches the search.
    };
    class Flow;

    void recompute();

    Content content_;
    std::vector<const Segment*> segments_; // By a box's tag.
    LatestJob job_{this};
};

} // namespace vramscope::ui
