#include "ui/shell/search_box.h"

#include <QHBoxLayout>
#include <QKeyEvent>
#include <QLabel>

#include "core/analysis/memory/search.h"
#include "core/base/text.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {

SearchBox::SearchBox(ViewState& view) : view_(view), count_(new QLabel) {
    setObjectName("search");
    setPlaceholderText(tr("Find operator, line, address"));
    setToolTip(
        tr("Part of the name of an operator, kernel, module, file or function; model.py:120; or an address. "
           "Enter goes to the next match, and Esc clears."));
    setFixedWidth(fontMetrics().horizontalAdvance(placeholderText()) + 30);
    count_->setObjectName("matches");
    count_->setForegroundRole(QPalette::PlaceholderText);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 6, 0);
    layout->addWidget(count_, 0, Qt::AlignRight);

    typing_.setInterval(200);
    connect(this, &QLineEdit::textEdited, &typing_, qOverload<>(&QTimer::start));
    connect(&view, &ViewState::queryChanged, this, [this] {
        if (text().trimmed() != qt(view_.query())) setText(qt(view_.query()));
        job_.cancel();
        searched_ = {};
        matches_.clear();
        search(0);
    });
}

void SearchBox::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        return step(event->modifiers().testFlag(Qt::ShiftModifier) ? -1 : 1);
    QLineEdit::keyPressEvent(event);
}

void SearchBox::search(int direction) {
    if (view_.query().empty()) return showCount(std::nullopt);
    job_.submit([recording = view_.snapshot(), query = view_.query(),
                 space = view_.space()] { return Search(*recording, query).all(space); },
                [this, direction,
                 searched = std::tuple(view_.query(), view_.space(), view_.recording().eventCount())](
                    Matches matches) {
                    matches_ = std::move(matches);
                    searched_ = searched;
                    showCount(std::nullopt);
                    if (direction != 0) goToMatch(direction);
                });
}

void SearchBox::step(int direction) {
    typing_.stop();
    view_.setQuery(text().trimmed().toStdString());
    if (searched_ != std::tuple(view_.query(), view_.space(), view_.recording().eventCount()))
        return search(direction);
    goToMatch(direction);
}

void SearchBox::goToMatch(int direction) {
    if (matches_.empty()) return;
    const auto current = std::find_if(matches_.begin(), matches_.end(), [this](const auto& match) {
        return match.second == view_.selection();
    });
    const auto firstInView =
        std::partition_point(matches_.begin(), matches_.end(),
                             [this](const auto& match) { return match.first < view_.visible().start; });
    const std::ptrdiff_t wanted = current != matches_.end()
                                      ? current - matches_.begin() + direction
                                      : firstInView - matches_.begin() + std::min(0, direction);
    const auto position = static_cast<std::size_t>((wanted + std::ssize(matches_)) % std::ssize(matches_));
    view_.reveal(matches_[position].second);
    showCount(position);
}

void SearchBox::showCount(std::optional<std::size_t> position) {
    const QString total = qt(formatCount(std::ssize(matches_)));
    count_->setText(view_.query().empty() ? QString()
                    : matches_.empty()    ? tr("none")
                    : position            ? tr("%1 of %2").arg(*position + 1).arg(total)
                                          : total);
    setTextMargins(0, 0, count_->sizeHint().width() + 6, 0);
}

} // namespace vramscope::ui
