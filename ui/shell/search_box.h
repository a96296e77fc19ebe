#pragma once

#include <QLineEdit>

#include "ui/state/view_state.h"

class QLabel;

namespace vramscope::ui {

/// Finds operators, kernels and blocks. Enter goes to the next match, and Shift+Enter to the one before.
class SearchBox : public QLineEdit {
    Q_OBJECT

public:
    explicit SearchBox(ViewState& view);

    /// `direction` is 1 or -1.
    void step(int direction);

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    using Matches = std::vector<std::pair<Timestamp, Selection>>;

    /// Finds the matches, and then goes to the next or the previous one unless `direction` is 0.
    void search(int direction);
    void goToMatch(int direction);
    void showCount(std::optional<std::size_t> position);

    ViewState& view_;
    QLabel* count_;
    Matches matches_;
    std::tuple<std::string, std::optional<MemorySpace>, std::size_t>
        searched_; // The query, device and number of events.
    Delay typing_{[this] { view_.setQuery(text().trimmed().toStdString()); }};
    LatestJob job_{this};
};

} // namespace vramscope::ui
