#pragma once

#include <QImage>

#include "core/present/views/block_picture.h"
#include "ui/plots/memory_markers.h"

namespace vramscope::ui {

/// The stacked blocks under the memory curves. They are drawn on a worker, and until that is done the last
/// picture is stretched into place.
class BlockLayer : public QObject {
    Q_OBJECT

public:
    BlockLayer(const ViewState& view, QObject* parent);

    /// Starts drawing the frame, unless it is the one that was last asked for.
    void request(const PictureFrame& frame, const Theme& theme);
    void clear();

    /// The bytes at the top of the last picture. During a search, the picture chooses that height by itself.
    std::optional<double> highestByte() const;
    void draw(const MemoryCanvas& canvas) const;
    void drawLegend(const MemoryCanvas& canvas) const;
    MemoryEventId blockAt(Timestamp time, double bytes) const;

signals:
    void changed();

private:
    struct Request {
        PictureFrame frame;
        GroupBy grouping;
        MemorySpace space;
        std::size_t events;
        bool isDark;
        bool operator==(const Request&) const = default;
    };
    struct Drawing {
        BlockPicture picture;
        QImage image;
        MemorySpace space;
    };

    const ViewState& view_;
    std::optional<Request> requested_;
    std::optional<Drawing> drawing_;
    LatestJob job_{this};
};

} // namespace vramscope::ui
