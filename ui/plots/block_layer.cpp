#include "ui/plots/block_layer.h"

#include "core/analysis/memory/moments.h"
#include "core/base/text.h"
#include "core/present/words/why_missing.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

QImage imageOf(const BlockPicture& picture, const Theme& theme) {
    const int rows = picture.frame.rows;
    QImage image(static_cast<int>(picture.columns.size()), rows, QImage::Format_ARGB32_Premultiplied);
    image.fill(Qt::transparent);
    auto* const pixels = reinterpret_cast<QRgb*>(image.bits());
    const qsizetype stride = image.bytesPerLine() / 4;
    // Neighbours of one colour are told apart by a shade, and by a line where there is room.
    constexpr int kShades = 3;
    std::vector<std::array<QRgb, kShades + 1>> shades;
    for (int color = -1; color < Theme::kGroupColors; ++color) {
        const QColor base = theme.forGroup(color);
        shades.push_back(
            {base.rgb(), base.darker(107).rgb(), base.lighter(106).rgb(), base.darker(135).rgb()});
    }
    for (std::size_t x = 0; x < picture.columns.size(); ++x) {
        for (const BlockPicture::Run& run : picture.columns[x]) {
            const auto& colors = shades[1 + run.color % Theme::kGroupColors];
            const QRgb fill = colors[StirredHash()(run.block.raw()) % kShades];
            for (int row = run.firstRow; row < run.endRow; ++row)
                pixels[(rows - 1 - row) * stride + x] = fill;
            if (run.endRow - run.firstRow > 3) pixels[(rows - run.endRow) * stride + x] = colors[kShades];
        }
    }
    return image;
}

} // namespace

BlockLayer::BlockLayer(const ViewState& view, QObject* parent) : QObject(parent), view_(view) {
    connect(&view, &ViewState::replaced, this, &BlockLayer::clear);
}

void BlockLayer::clear() {
    job_.cancel();
    requested_.reset();
    drawing_.reset();
}

void BlockLayer::request(const PictureFrame& frame, const Theme& theme) {
    const Request request{frame, *view_.blockColoring(), *view_.space(), view_.memory()->events.size(),
                          theme.isDark};
    if (requested_ == request) return;
    if (requested_ && requested_->space != request.space) clear();
    requested_ = request;
    job_.submit(
        [recording = view_.snapshot(), request, theme] {
            BlockPicture picture =
                drawBlocks(*recording, recording->memory.at(request.space), request.grouping, request.frame);
            QImage image = imageOf(picture, theme);
            return Drawing{std::move(picture), std::move(image), request.space};
        },
        [this](Drawing drawing) {
            drawing_ = std::move(drawing);
            emit changed();
        });
}

std::optional<double> BlockLayer::highestByte() const {
    return drawing_ ? std::optional(drawing_->picture.frame.highestByte) : std::nullopt;
}

void BlockLayer::draw(const MemoryCanvas& canvas) const {
    if (!drawing_) return;
    const BlockPicture& picture = drawing_->picture;
    const PictureFrame& frame = picture.frame;
    const QRectF target(
        QPointF(canvas.scale.xOf(frame.edges.front()), canvas.yOf(std::llround(frame.highestByte))),
        QPointF(canvas.scale.xOf(frame.edges.back()), canvas.yOf(std::llround(frame.lowestByte)) + 1));
    canvas.painter.drawImage(target, drawing_->image);

    const auto* selected = std::get_if<MemoryEventRef>(&view_.selection());
    if (selected == nullptr || selected->space != drawing_->space) return;
    const QSizeF pixel(target.width() / static_cast<double>(picture.columns.size()),
                       target.height() / frame.rows);
    for (std::size_t x = 0; x < picture.columns.size(); ++x) {
        const std::vector<BlockPicture::Run>& runs = picture.columns[x];
        const auto run = std::partition_point(runs.begin(), runs.end(),
                                              [&](const auto& each) { return each.block < selected->event; });
        if (run == runs.end() || run->block != selected->event) continue;
        canvas.painter.fillRect(QRectF(target.left() + static_cast<double>(x) * pixel.width(),
                                       target.bottom() - run->endRow * pixel.height(), pixel.width(),
                                       (run->endRow - run->firstRow) * pixel.height()),
                                withAlpha(canvas.theme.text, 165));
    }
}

void BlockLayer::drawLegend(const MemoryCanvas& canvas) const {
    const auto coloring = view_.blockColoring();
    if (!coloring || !view_.space()) return;
    QPainter& painter = canvas.painter;
    const QFontMetrics metrics = painter.fontMetrics();
    const int line = metrics.height();
    QPoint at = canvas.area.topLeft() + QPoint(6, line + 2);
    const auto write = [&](const QString& text, std::optional<int> color) {
        const QString shown =
            metrics.elidedText(text, Qt::ElideMiddle, color ? 20 * line : canvas.area.width() - 30);
        const int indent = color ? line : 3;
        painter.fillRect(QRect(at, QSize(indent + metrics.horizontalAdvance(shown) + 4, line)),
                         withAlpha(canvas.theme.background, 215));
        if (color)
            painter.fillRect(QRect(at + QPoint(3, 3), QSize(line - 6, line - 6)),
                             canvas.theme.forGroup(*color));
        painter.setPen(color ? canvas.theme.text : canvas.theme.muted);
        painter.drawText(at + QPoint(indent, metrics.ascent()), shown);
        at.ry() += line;
    };
    std::string why = whyMissing(view_.recording(), lackOfBlocks(view_.recording(), view_.space()));
    if (why.empty()) why = whyMissing(view_.recording(), lackOfGroups(view_.recording(), *coloring));
    if (!why.empty()) write(qt(why), std::nullopt);
    if (!drawing_) return;
    const std::vector<BlockPicture::Key>& keys = drawing_->picture.legend;
    if (const std::string& query = drawing_->picture.frame.query; !query.empty())
        write((keys.empty() ? tr("No block here matches “%1”") : tr("Only blocks that match “%1”"))
                  .arg(qt(printable(query))),
              std::nullopt);
    const auto room = static_cast<std::size_t>(std::clamp(canvas.area.height() / line / 2, 2, 8));
    for (std::size_t i = 0; i < std::min(room, keys.size()) && why.empty(); ++i)
        write(qt(printable(keys[i].label)), keys[i].color);
}

MemoryEventId BlockLayer::blockAt(Timestamp time, double bytes) const {
    if (!drawing_) return {};
    const PictureFrame& frame = drawing_->picture.frame;
    const auto after = std::upper_bound(frame.edges.begin(), frame.edges.end(), time);
    if (after == frame.edges.begin() || after == frame.edges.end()) return {};
    const double row = (bytes - frame.lowestByte) / (frame.highestByte - frame.lowestByte) * frame.rows;
    for (const BlockPicture::Run& run : drawing_->picture.columns[after - frame.edges.begin() - 1]) {
        if (row < run.endRow) return run.block;
    }
    return {};
}

} // namespace vramscope::ui
