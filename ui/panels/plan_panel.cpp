#include "ui/panels/plan_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QTextBrowser>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/present/plan/plans.h"
#include "core/present/plan/refusals.h"
#include "core/present/words/why_missing.h"
#include "ui/panels/plan_controls.h"
#include "ui/plots/plan_plot.h"
#include "ui/plots/theme.h"
#include "ui/state/qt_text.h"

namespace vramscope::ui {
namespace {

/// The result of `work`, or why there is none.
template <class Work>
auto orWhyNot(const Work& work) -> std::variant<decltype(work()), std::string> {
    try {
        return work();
    } catch (const plan::Refusal& refusal) {
        return reasonFor(refusal);
    } catch (const Error& error) {
        return error.what();
    }
}

} // namespace

PlanPanel::PlanPanel(ViewState& view)
    : view_(view),
      controls_(new PlanControls),
      plot_(new PlanPlot),
      suggestions_(new QComboBox),
      text_(new QTextBrowser) {
    suggestions_->setObjectName("planSuggestions");
    suggestions_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    text_->setObjectName("planText");
    text_->setFrameShape(QFrame::NoFrame);
    auto* side = new QVBoxLayout;
    side->setContentsMargins(0, 4, 4, 0);
    side->addWidget(suggestions_);
    side->addWidget(text_, 1);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(controls_);
    layout->addWidget(plot_, 3);
    layout->addLayout(side, 2);
    // The other tabs must not need its room.
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    connect(controls_, &PlanControls::recordedChanged, this, &PlanPanel::prepare);
    connect(controls_, &PlanControls::changed, this, [this] {
        suggestions_->setCurrentIndex(-1);
        predict(false);
    });
    connect(controls_, &PlanControls::largestWanted, this, [this] { predict(true); });
    connect(suggestions_, &QComboBox::activated, this, [this](int index) {
        job_.cancel();
        controls_->setChanges(options_.at(index).changes);
        showOutcome(options_.at(index));
    });
    connect(&view, &ViewState::replaced, this, [this] {
        controls_->clear();
        forget();
        prepareIfStale();
    });
    connect(&view, &ViewState::comparisonChanged, this, [this] {
        forget();
        prepareIfStale();
    });
    for (const auto signal : {&ViewState::viewChanged, &ViewState::grew})
        connect(&view, signal, this, &PlanPanel::prepareIfStale);
}

void PlanPanel::showEvent(QShowEvent*) {
    if (view_.memory() != nullptr && prepared_ && prepared_->second != view_.memory()->events.size())
        forget();
    prepareIfStale();
}

void PlanPanel::forget() {
    job_.cancel();
    optionsJob_.cancel();
    source_.reset();
    prepared_.reset();
    suggestions_->clear();
    suggestions_->setPlaceholderText({});
    suggestions_->setEnabled(false);
}

// A live recording is read again each time that it has doubled.
void PlanPanel::prepareIfStale() {
    const std::size_t events = view_.memory() != nullptr ? view_.memory()->events.size() : 0;
    if (isVisible() && (!prepared_ || prepared_->first != view_.space() || events > 2 * prepared_->second))
        prepare();
}

void PlanPanel::prepare() {
    forget();
    const std::optional<MemorySpace> space = view_.space();
    prepared_ = {space, view_.memory() != nullptr ? view_.memory()->events.size() : 0};
    if (const auto lack = plan::lackOfPlan(view_.recording(), space); lack || !space)
        return showProblem(whyMissing(view_.recording(), lack));
    auto source = std::make_shared<Source>(Source{{view_.snapshot()}});
    const auto runs = orWhyNot([&] {
        const SizeRequest batch = controls_->recorded(plan::Axis::Batch),
                          sequence = controls_->recorded(plan::Axis::Sequence);
        if (const RecordingPtr& earlier = view_.earlierRun();
            earlier && std::max(batch.recorded.size(), sequence.recorded.size()) > 1) {
            if (plan::lackOfPlan(*earlier, space))
                throw Error("The earlier run has no history of blocks on this device.");
            source->recordings.insert(source->recordings.begin(), earlier);
        }
        return runsOf(source->recordings, batch, sequence);
    });
    if (runs.index() == 1) return showProblem(std::get<1>(runs));
    job_.submit(
        [runs, space, source] {
            return orWhyNot([&] { return std::make_unique<plan::Planner>(std::get<0>(runs), *space); });
        },
        [this, source](auto result) {
            if (result.index() == 1) return showProblem(std::get<1>(result));
            source->planner = std::get<0>(std::move(result));
            source_ = source;
            controls_->suggestSizes(source->planner->resizer().sizes());
            predict(false);
            findOptions();
        });
}

void PlanPanel::findOptions() {
    optionsJob_.submit(
        [source = source_, capacity = capacityOfOptions_] {
            return orWhyNot([&] { return optionsFor(*source->planner, {.capacity = capacity}); });
        },
        [this](std::variant<plan::Options, std::string> result) {
            const auto* options = std::get_if<plan::Options>(&result);
            if (options == nullptr) return;
            const Table table = optionsTable(*options, false);
            options_ = options->ranked;
            options_.insert(options_.end(), options->notEnough.begin(), options->notEnough.end());
            suggestions_->clear();
            suggestions_->setPlaceholderText(headingOf(*options) + QString("…"));
            for (std::size_t i = 0; i < options_.size(); ++i)
                suggestions_->addItem(
                    qt(formatBytes(options_[i].peak.allocated) + "  " + table.names[i].shown));
            suggestions_->setCurrentIndex(-1);
            suggestions_->setEnabled(!options_.empty());
        });
}

void PlanPanel::predict(bool findsLargest) {
    if (!source_) return;
    const auto changes = orWhyNot([this] { return controls_->changes(); });
    if (changes.index() == 1) {
        job_.cancel();
        return showProblem(std::get<1>(changes));
    }
    if (const auto capacity = std::get<0>(changes).capacity;
        std::exchange(capacityOfOptions_, capacity) != capacity)
        findOptions();
    job_.submit(
        [source = source_, changes = std::get<0>(changes), findsLargest] {
            return orWhyNot([&] {
                return findsLargest ? largestThatFits(*source->planner, changes, plan::Axis::Batch)
                                    : source->planner->predict(changes);
            });
        },
        [this, findsLargest](std::variant<plan::Outcome, std::string> result) {
            if (result.index() == 1) return showProblem(std::get<1>(result));
            if (findsLargest) controls_->setChanges(std::get<0>(result).changes);
            showOutcome(std::get<0>(result));
        });
}

void PlanPanel::showOutcome(const plan::Outcome& outcome) {
    const plan::Planner& planner = *source_->planner;
    QString html = "<b>" + escaped("With " + changesLabel(outcome)) + "</b>";
    for (const std::string& line : linesOn(planner, outcome)) html += "<br>" + escaped(line);
    for (const std::string& note : notesOn(planner, outcome))
        html += "<br><span style='color:" + Theme(palette()).muted.name() + "'>" + escaped(note) + "</span>";
    text_->setHtml(html);
    plot_->draw(&outcome, !planner.space().isHost());
    emit drawn();
}

void PlanPanel::showProblem(const std::string& problem) {
    text_->setHtml(escaped(problem));
    plot_->draw(nullptr, false);
}

} // namespace vramscope::ui
