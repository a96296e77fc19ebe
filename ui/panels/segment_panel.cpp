#include "ui/panels/segment_panel.h"

#include "core/analysis/memory/moments.h"
#include "core/analysis/memory/search.h"
#include "core/base/text.h"
#include "core/present/views/block_picture.h"
#include "core/present/words/why_missing.h"
#include "ui/plots/navigator.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"
#include "ui/state/refresher.h"

namespace vramscope::ui {
namespace {

constexpr double kMargin = 6;
constexpr double kGap = 4;
constexpr double kNarrowestSegment = 10;

std::string freeBytesOf(std::int64_t reserved, std::int64_t free, std::int64_t largestHole) {
    return formatBytes(reserved) + " reserved, " + formatBytes(free) + " free, largest hole " +
           formatBytes(largestHole);
}

} // namespace

/// Sets segments one after the other like words. One that is longer than a row goes on in the next.
class SegmentPanel::Flow {
public:
    explicit Flow(const SegmentPanel& panel)
        : content_(panel.content_),
          theme_(panel.palette()),
          metrics_(panel.fontMetrics()),
          width_(std::max(100.0, panel.viewport()->width() - 2 * kMargin)),
          row_(metrics_.height() + 2) {}

    void addText(const std::string& text) {
        boxes.push_back({QRectF(kMargin - 3, y_, width_, row_), {}, qt(printable(text))});
        y_ += row_;
    }

    void addGroup(const SegmentGroup& group, double rows) {
        const double pixelsPerByte =
            0.85 * rows * width_ / static_cast<double>(std::max<std::int64_t>(1, group.reserved));
        for (const Segment& segment : group.segments) {
            const auto size = static_cast<double>(std::max<std::int64_t>(1, segment.row.size));
            addSegment(segment, std::max(kNarrowestSegment / size, pixelsPerByte));
        }
        x_ = 0;
        y_ += row_ + 2 * kGap;
    }

    std::vector<Box> boxes;

private:
    /// `from` and `length` are in pixels from the segment's start.
    void addStretch(Box box, double from, double length) {
        for (double start = x_ + from, end = start + length; start < end;) {
            const double line = std::floor(start / width_);
            const double stop = std::min(end, (line + 1) * width_);
            box.rect = QRectF(kMargin + start - line * width_, y_ + line * (row_ + kGap), stop - start, row_);
            boxes.push_back(box);
            if (metrics_.horizontalAdvance(box.label) + 6 > box.rect.width()) boxes.back().label.clear();
            start = stop + 1e-6;
        }
    }

    void addSegment(const Segment& segment, double scale) {
        const double length = static_cast<double>(segment.row.size) * scale;
        if (x_ > 0 && x_ + length > width_ && length < width_ / 2) {
            x_ = 0;
            y_ += row_ + kGap;
        }
        const bool isPinning = isPinned(segment);
        segment.forEachPart([&](std::uint64_t address, std::int64_t size, const Segment::Block* block) {
            Box box{.fill = theme_.background, .tag = segments_};
            const double pixels = static_cast<double>(size) * scale;
            if (pixels > 30) box.label = qt(formatBytes(size));
            if (block == nullptr && size == content_.map.largestHole) box.pattern = Qt::Dense6Pattern;
            if (block == nullptr && pixels > 30) box.label += QObject::tr(" free");
            if (block != nullptr) {
                const auto color = content_.colors.find(block->origin.raw());
                box.fill = color != content_.colors.end() ? theme_.forGroup(color->second) : theme_.line;
                box.block = block->origin;
                if (block->isPending) box.pattern = Qt::BDiagPattern;
                if (pixels > 5) box.outline = box.fill.darker(130);
            }
            addStretch(box, static_cast<double>(address - segment.row.address) * scale,
                       block != nullptr ? std::max(1.0, pixels) : pixels);
        });
        addStretch({.outline = isPinning ? theme_.alarm : theme_.muted}, 0, length);
        ++segments_;
        const double lines = std::floor((x_ + length) / width_);
        y_ += lines * (row_ + kGap);
        x_ += length - lines * width_ + kGap;
    }

    const Content& content_;
    Theme theme_;
    QFontMetricsF metrics_;
    double width_, row_;
    double x_ = 0, y_ = 2;
    std::size_t segments_ = 0;
};

SegmentPanel::SegmentPanel(ViewState& view) : BoxCanvas(view) {
    new Refresher(this, view, [this] { recompute(); });
    connect(&view, &ViewState::replaced, this, [this] {
        job_.cancel();
        content_ = {};
        rebuild(kCpu, {});
    });
}

void SegmentPanel::recompute() {
    const auto shown = view().space();
    if (const std::string why = whyMissing(view().recording(), lackOfSegments(view().recording(), shown));
        !why.empty()) {
        content_ = {};
        return rebuild(kCpu, qt(why));
    }
    job_.submit(
        [recording = view().snapshot(), space = *shown, time = view().moment(),
         grouping = view().blockColoring().value_or(GroupBy::Site), query = view().query()] {
            const SpaceMemory& memory = recording->memory.at(space);
            Content content{segmentMapAt(memory, momentAt(memory, time))};
            BlockPalette palette(*recording, memory, grouping);
            Search search(*recording, query);
            for (const SegmentGroup& group : content.map.groups) {
                for (const Segment& segment : group.segments) {
                    for (const Segment::Block& block : segment.blocks) {
                        if (query.empty() || search.matches(memory.events[block.origin]))
                            content.colors[block.origin.raw()] =
                                palette.colorOf(palette.groupOf(block.origin));
                    }
                }
            }
            return content;
        },
        [this, space = *shown](Content content) {
            content_ = std::move(content);
            segments_.clear();
            for (const SegmentGroup& group : content_.map.groups) {
                for (const Segment& segment : group.segments) segments_.push_back(&segment);
            }
            rebuild(space, tr("Nothing is reserved at this moment."));
        });
}

std::vector<BoxCanvas::Box> SegmentPanel::layOut() const {
    const SegmentMap& map = content_.map;
    if (map.groups.empty()) return {};
    Flow flow(*this);
    flow.addText(freeBytesOf(map.reserved, map.free, map.largestHole) + " (dotted)" +
                 (map.pinned > 0 ? " · small blocks pin " + formatBytes(map.pinned) + " (red)" : "") + " · " +
                 settingsLabel(view().recording().metadata.allocator));
    // Each group has its own scale, or the small blocks could not be seen.
    const double rows = std::max(4.0, viewport()->height() / (fontMetrics().height() + 2 + kGap) - 1 -
                                          2.0 * static_cast<double>(map.groups.size()));
    for (const SegmentGroup& group : map.groups) {
        flow.addText(groupLabel(view().recording(), group) + ": " +
                     formatCount(std::ssize(group.segments), "segment") + ", " +
                     freeBytesOf(group.reserved, group.free, group.largestHole));
        flow.addGroup(
            group, std::max(1.0, std::round(rows * static_cast<double>(group.reserved) /
                                            static_cast<double>(std::max<std::int64_t>(1, map.reserved)))));
    }
    return std::move(flow.boxes);
}

QString SegmentPanel::explanationOf(const Box& box) const {
    const Segment& segment = *segments_[box.tag];
    Description description{"Hole", "Free, but still reserved"};
    if (box.block) description = describe(view().recording(), MemoryEventRef{space(), box.block});
    if (box.pattern == Qt::BDiagPattern)
        description.facts.push_back({"State", "freed, but another stream still uses it"});
    description.facts.push_back({segment.isExpandable() ? "Expandable segment" : "Segment",
                                 formatBytes(segment.row.size) + " at " + formatAddress(segment.row.address) +
                                     ", " + formatBytes(segment.row.size - segment.usedBytes()) + " free"});
    if (isPinned(segment))
        description.facts.push_back({"Pinned", "by " + formatBytes(segment.usedBytes()) + " in " +
                                                   formatCount(std::ssize(segment.blocks), "block")});
    return toolTipFor(description);
}

} // namespace vramscope::ui
