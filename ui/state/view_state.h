#pragma once

#include <QObject>

#include "core/analysis/query/axis.h"
#include "core/analysis/query/group_by.h"
#include "core/present/views/details.h"
#include "core/present/views/highlight.h"
#include "ui/state/latest_job.h"

namespace vramscope {
struct Prediction;
}

namespace vramscope::ui {

enum class Series { Allocated, Active, Reserved };
inline constexpr std::array kAllSeries{Series::Allocated, Series::Active, Series::Reserved};

inline const char* nameOf(Series series) {
    return series == Series::Allocated ? "allocated" : series == Series::Active ? "active" : "reserved";
}

/// In the order of GroupBy.
QStringList groupByTitles();

/// What all views share: the recording, the visible range, the cursor and the selection.
class ViewState : public QObject {
    Q_OBJECT

public:
    ViewState();

    /// Never null.
    const RecordingPtr& snapshot() const { return recording_; }
    const Recording& recording() const { return *recording_; }
    /// Starts afresh with another recording.
    void reset(RecordingPtr recording, bool isLive);
    /// A later state of the same recording.
    void grow(RecordingPtr recording, bool isLive);

    bool isLive() const { return live_; }
    bool isFollowing() const { return following_; }
    void setFollowing(bool following);

    TimeRange visible() const { return visible_; }
    /// Moving the view pauses following.
    void show(TimeRange range);
    void showAll();
    /// With a margin.
    void showAround(TimeRange range);
    /// `anchor` and `shift` are shares of the view's width.
    void zoom(double factor, double anchor);
    void pan(double shift);
    /// Shows the marked range, or else the selection, or else everything.
    void fit();
    void undoZoom();

    Axis axis() const { return {*recording_, axisMode_, axisMode_ == AxisMode::Index ? memory() : nullptr}; }
    AxisMode axisMode() const { return axisMode_; }
    void setAxisMode(AxisMode mode);

    /// Null if the recording has no memory events.
    const SpaceMemory* memory() const;
    std::optional<MemorySpace> space() const;
    void setSpace(MemorySpace space);
    bool isShown(Series series) const { return shown_[static_cast<std::size_t>(series)]; }
    void setShown(Series series, bool shown);

    /// None while the plot shows only curves.
    std::optional<GroupBy> blockColoring() const { return blockColoring_; }
    void setBlockColoring(std::optional<GroupBy> coloring);
    /// Null unless one is to be drawn for the device on show.
    const Prediction* prediction() const;
    void setPrediction(std::shared_ptr<const Prediction> prediction);
    /// The run that this one is compared with, or null.
    const RecordingPtr& earlierRun() const { return earlierRun_; }
    void compareWith(RecordingPtr earlierRun);
    /// What is being searched for.
    const std::string& query() const { return query_; }
    void setQuery(const std::string& query);
    /// Where else the job's source files may be.
    const std::string& sourceFolder() const { return sourceFolder_; }
    void setSourceFolder(std::string folder) { sourceFolder_ = std::move(folder); }

    std::optional<Timestamp> cursor() const { return cursor_; }
    void setCursor(std::optional<Timestamp> time);
    /// The time whose memory the panels show: the cursor's, or else the pinned one. None stands for the peak.
    std::optional<Timestamp> moment() const { return cursor_ ? cursor_ : pinned_; }
    std::optional<Timestamp> pinned() const { return pinned_; }
    void pin(std::optional<Timestamp> time);

    /// A range that the user has marked. The tables cover it in place of the visible range.
    std::optional<TimeRange> marked() const { return marked_; }
    void mark(std::optional<TimeRange> range);

    /// All of `range`, or only its last part if it has too many events for a table.
    TimeRange affordablePartOf(TimeRange range) const;

    const Selection& selection() const { return selection_; }
    /// The events that are linked to the selection. They are found a moment after it changes.
    const Links& links() const { return links_; }
    void select(const Selection& selection);
    /// Selects it, and brings it into view.
    void reveal(const Selection& selection);
    /// The events of a table's row, which stand out until something else is selected. Null for none.
    const Highlight* highlight() const { return highlight_.empty() ? nullptr : &highlight_; }
    /// Highlights all events of the table's row whose example is selected.
    void highlightRow(Grouping grouping);

signals:
    void replaced();
    void grew();
    /// The range, axis, device, series, colouring, prediction, query or pinned moment has changed.
    void viewChanged();
    void followingChanged();
    void cursorMoved();
    void momentChanged();
    void queryChanged();
    void comparisonChanged();
    void shownAll();
    void selectionChanged();
    void highlightChanged();

private:
    void moveTo(TimeRange range);
    void showValues(double first, double last);
    void setHighlight(Highlight highlight);
    void followNewest();

    RecordingPtr recording_, earlierRun_;
    bool live_ = false;
    bool following_ = false;
    std::optional<Duration> chosenSpan_; // What following keeps, once the user has zoomed.
    TimeRange visible_{0, kSecond};
    std::vector<TimeRange> history_;
    std::chrono::steady_clock::time_point lastMove_;
    AxisMode axisMode_ = AxisMode::Time;
    std::optional<MemorySpace> chosenSpace_;
    std::array<bool, 3> shown_{true, true, true};
    std::optional<GroupBy> blockColoring_;
    std::shared_ptr<const Prediction> prediction_;
    std::string query_, sourceFolder_;
    std::optional<Timestamp> cursor_, pinned_;
    std::optional<TimeRange> marked_;
    Selection selection_;
    Links links_;
    Highlight highlight_;
    LatestJob linkJob_{this}, highlightJob_{this};
};

} // namespace vramscope::ui
