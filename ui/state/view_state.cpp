#include "ui/state/view_state.h"

#include "core/analysis/allocator/what_if.h"
#include "core/analysis/query/overview.h"
#include "core/analysis/query/steps.h"
#include "core/base/budget.h"

namespace vramscope::ui {
namespace {

constexpr Duration kShortestView = kMicrosecond;

TimeRange padded(TimeRange range) {
    const Duration margin = std::max(range.duration() / 10, 5 * kMicrosecond);
    return {range.start - margin, range.end + margin};
}

} // namespace

QStringList groupByTitles() {
    return {QObject::tr("By site"), QObject::tr("By module"), QObject::tr("By category"),
            QObject::tr("By stream"), QObject::tr("By owner")};
}

ViewState::ViewState() : recording_(std::make_shared<const Recording>()) {}

void ViewState::reset(RecordingPtr recording, bool isLive) {
    linkJob_.cancel();
    highlightJob_.cancel();
    highlight_.clear();
    recording_ = recording ? std::move(recording) : std::make_shared<const Recording>();
    live_ = following_ = isLive;
    chosenSpan_.reset();
    chosenSpace_.reset();
    history_.clear();
    cursor_.reset();
    pinned_.reset();
    blockColoring_.reset();
    prediction_.reset();
    query_.clear();
    marked_.reset();
    selection_ = {};
    links_ = {};
    visible_ = {0, std::max(kShortestView, recording_->range.end)};
    axisMode_ = suitableAxis(*recording_, memory());
    compareWith(nullptr);
    emit replaced();
    emit queryChanged();
    if (following_) followNewest();
    emit followingChanged();
    emit viewChanged();
    emit selectionChanged();
}

void ViewState::grow(RecordingPtr recording, bool isLive) {
    recording_ = std::move(recording);
    live_ = isLive;
    if (following_) followNewest();
    if (!live_) setFollowing(false);
    emit grew();
}

void ViewState::setFollowing(bool following) {
    following = following && live_;
    if (following == following_) return;
    following_ = following;
    if (following_) {
        marked_.reset();
        followNewest();
        emit viewChanged();
    }
    emit followingChanged();
}

void ViewState::followNewest() {
    // A few steps, in whole seconds so that the scale does not waver with the step time.
    const auto step = medianStepTime(*recording_, 20);
    const Duration natural = step ? std::min(3 * *step / kSecond + 1, Duration{300}) * kSecond : 5 * kSecond;
    const Duration span = chosenSpan_.value_or(natural);
    const Timestamp end = std::max(span, recording_->range.end);
    visible_ = {end - span, end};
}

void ViewState::moveTo(TimeRange range) {
    const Timestamp end = std::max(kShortestView, recording_->range.end);
    const Duration span = std::clamp(range.duration(), kShortestView, end);
    const Timestamp start = std::clamp<Timestamp>(range.start, 0, end - span);
    if (std::abs(span - visible_.duration()) > span / 100) chosenSpan_ = span;
    visible_ = {start, start + span};
    setFollowing(false);
    emit viewChanged();
}

void ViewState::show(TimeRange range) {
    // One turn of the wheel or one drag is one step to undo.
    const auto now = std::chrono::steady_clock::now();
    if (history_.empty() || now - lastMove_ > std::chrono::milliseconds(400)) history_.push_back(visible_);
    lastMove_ = now;
    moveTo(range);
}

void ViewState::showAll() {
    emit shownAll();
    show(recording_->range);
}

void ViewState::showAround(TimeRange range) {
    show(padded(range));
}

void ViewState::undoZoom() {
    if (history_.empty()) return;
    const TimeRange range = history_.back();
    history_.pop_back();
    moveTo(range);
}

void ViewState::showValues(double first, double last) {
    const Axis x = axis();
    const double lowest = x.valueAt(0);
    const double highest = x.valueAt(recording_->range.end);
    const double shift = first < lowest ? lowest - first : std::min(0.0, highest - last);
    show({x.timeAt(first + shift), x.timeAt(last + shift)});
}

void ViewState::zoom(double factor, double anchor) {
    if (factor < 1 && visible_.duration() <= kShortestView) return;
    const double first = axis().valueAt(visible_.start);
    const double width = axis().valueAt(visible_.end) - first;
    const double fixed = first + width * anchor;
    showValues(fixed - width * factor * anchor, fixed + width * factor * (1 - anchor));
}

void ViewState::pan(double shift) {
    const double first = axis().valueAt(visible_.start);
    const double width = axis().valueAt(visible_.end) - first;
    showValues(first + width * shift, first + width * (1 + shift));
}

void ViewState::fit() {
    TimeRange selected = describe(*recording_, selection_).range;
    for (const GpuWorkId work : links_.gpuWork)
        selected.end = std::max(selected.end, recording_->gpuWork[work].end);
    // A kernel is shown with its launch, unless it ran so long after that it would shrink to nothing.
    for (const Arrow& arrow : links_.arrows) {
        if (std::holds_alternative<GpuWorkId>(selection_) &&
            selected.start - arrow.leaves < 20 * selected.duration())
            selected.start = std::min(selected.start, arrow.leaves);
    }
    show(marked_ ? padded(*marked_) : selection_.index() != 0 ? padded(selected) : recording_->range);
}

void ViewState::setAxisMode(AxisMode mode) {
    axisMode_ = mode;
    emit viewChanged();
}

std::optional<MemorySpace> ViewState::space() const {
    return chosenSpace_ ? chosenSpace_ : mainSpace(*recording_);
}

const SpaceMemory* ViewState::memory() const {
    const auto shown = space();
    return shown ? &recording_->memory.at(*shown) : nullptr;
}

void ViewState::setSpace(MemorySpace space) {
    if (!recording_->memory.contains(space)) return;
    chosenSpace_ = space;
    emit viewChanged();
}

void ViewState::setShown(Series series, bool shown) {
    shown_[static_cast<std::size_t>(series)] = shown;
    emit viewChanged();
}

void ViewState::setCursor(std::optional<Timestamp> time) {
    cursor_ = time;
    emit cursorMoved();
    emit momentChanged();
}

void ViewState::pin(std::optional<Timestamp> time) {
    pinned_ = time;
    emit momentChanged();
    emit viewChanged();
}

void ViewState::setBlockColoring(std::optional<GroupBy> coloring) {
    blockColoring_ = coloring;
    emit viewChanged();
}

const Prediction* ViewState::prediction() const {
    return prediction_ && prediction_->space == space() ? prediction_.get() : nullptr;
}

void ViewState::setPrediction(std::shared_ptr<const Prediction> prediction) {
    if (prediction == prediction_) return;
    prediction_ = std::move(prediction);
    emit viewChanged();
}

void ViewState::compareWith(RecordingPtr earlierRun) {
    if (earlierRun == earlierRun_) return;
    earlierRun_ = std::move(earlierRun);
    emit comparisonChanged();
}

void ViewState::setQuery(const std::string& query) {
    if (query == query_) return;
    query_ = query;
    emit queryChanged();
    emit viewChanged();
}

void ViewState::mark(std::optional<TimeRange> range) {
    if (range == marked_) return;
    marked_ = range;
    if (range) setFollowing(false);
    emit viewChanged();
}

void ViewState::select(const Selection& selection) {
    selection_ = selection;
    links_ = {};
    linkJob_.cancel();
    highlightJob_.cancel();
    setHighlight({});
    if (selection.index() != 0) setFollowing(false);
    emit selectionChanged();
    linkJob_.submit([recording = recording_, selection,
                     folder = sourceFolder_] { return linksOf(*recording, selection, folder); },
                    [this](Links links) {
                        links_ = std::move(links);
                        emit selectionChanged();
                    });
}

void ViewState::setHighlight(Highlight highlight) {
    if (highlight.empty() && highlight_.empty()) return;
    highlight_ = std::move(highlight);
    emit highlightChanged();
}

TimeRange ViewState::affordablePartOf(TimeRange range) const {
    return latestPartOf(*recording_, range, budget::eventsAtOnce(live_));
}

void ViewState::highlightRow(Grouping grouping) {
    highlightJob_.submit(
        [recording = recording_, example = selection_, grouping,
         range = affordablePartOf(recording_->areTooMany(recording_->eventCount()) ? visible_
                                                                                   : recording_->range)] {
            return eventsOfRow(*recording, example, grouping, range);
        },
        [this](Highlight highlight) { setHighlight(std::move(highlight)); });
}

void ViewState::reveal(const Selection& selection) {
    if (const auto* event = std::get_if<MemoryEventRef>(&selection)) setSpace(event->space);
    select(selection);
    if (selection.index() == 0) return;
    const TimeRange range = describe(*recording_, selection).range;
    if (range.end >= visible_.start && range.start <= visible_.end) return;
    const Timestamp start = range.start - visible_.duration() / 2;
    show({start, start + visible_.duration()});
}

} // namespace vramscope::ui
