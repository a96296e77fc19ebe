#include "core/formats/trace/processes.h"

#include <charconv>

#include "core/base/hash_map.h"
#include "core/base/text.h"
#include "core/formats/io/limits.h"
#include "core/formats/trace/import.h"
#include "core/formats/trace/reader.h"

namespace vramscope::trace {
namespace {

struct RankLabel {
    std::optional<std::int64_t> rank;
    std::string name; // Empty if the text names no rank.
    auto operator<=>(const RankLabel&) const = default;
};

std::optional<std::int64_t> wholeNumberIn(std::string_view text) {
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// From "[TP01] 4711", "[TP01-DP02] 4711", or any text with "rank 3" in it.
RankLabel rankLabelIn(std::string_view text) {
    constexpr std::size_t kLongestLabel = 60;
    if (const std::size_t end = text.find(']'); text.starts_with('[') && end > 1 && end < kLongestLabel) {
        std::string name = validUtf8(text.substr(1, end - 1));
        std::ranges::replace(name, '/', '_'); // It becomes the end of a path.
        const std::string_view kind = withoutNumber(name);
        const bool isRank = kind.find_first_of("0123456789") == std::string_view::npos;
        return {isRank ? wholeNumberIn(std::string_view(name).substr(kind.size())) : std::nullopt, name};
    }
    const std::string lower = lowerCase(text);
    const std::size_t word = lower.find("rank");
    const std::size_t digits = word == std::string::npos ? word : lower.find_first_not_of(" _-", word + 4);
    std::uint32_t rank = 0;
    if (digits == std::string::npos ||
        std::from_chars(lower.data() + digits, lower.data() + lower.size(), rank).ec != std::errc())
        return {};
    return {rank, "rank" + std::to_string(rank)};
}

/// For each thread. Empty unless they show several ranks, to one of which each thread with events belongs.
std::vector<RankLabel> ranksOfThreads(const Trace& trace, const Symbols& symbols) {
    std::map<Label, RankLabel> named;
    for (const ProcessFact& fact : trace.processes) {
        if (fact.name) named[fact.process] = rankLabelIn(symbols.text(fact.name));
    }
    std::vector<RankLabel> ranks;
    for (const Thread& thread : trace.threads) {
        const RankLabel own = rankLabelIn(symbols.text(thread.process.text));
        ranks.push_back(own.name.empty() ? named[thread.process] : own);
    }
    if (std::ranges::adjacent_find(ranks, std::not_equal_to<>()) == ranks.end()) return {};
    std::vector<bool> isUsed(ranks.size());
    for (const Work& work : trace.work) isUsed[work.thread] = true;
    for (const std::vector<Call>& run : trace.runs) {
        for (const Call& call : run) isUsed[call.thread] = true;
    }
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        if (isUsed[i] && ranks[i].name.empty()) return {};
        if (!isUsed[i]) ranks[i] = {};
    }
    return ranks;
}

class RankSplitter {
public:
    RankSplitter(Trace& whole, const std::vector<RankLabel>& ranks, const Symbols& symbols) : whole_(whole) {
        std::map<RankLabel, std::size_t> places;
        for (const RankLabel& rank : ranks) {
            if (!rank.name.empty()) places[rank];
        }
        limits::checkCount(places.size(), limits::kProcesses, "processes");
        for (auto& [label, place] : places) {
            place = parts_.size();
            Trace& trace = parts_.emplace_back(ProcessTrace{label.name, label.rank}).trace;
            trace.capture = whole.capture;
            trace.baseTime = whole.baseTime;
            trace.accelerator = whole.accelerator;
            if (place == 0) std::tie(trace.tally, trace.markers) = std::tie(whole.tally, whole.markers);
        }
        for (std::size_t i = 0; i < ranks.size(); ++i) {
            if (ranks[i].name.empty()) {
                homes_.push_back({});
                continue;
            }
            Trace& trace = parts_[places[ranks[i]]].trace;
            homes_.push_back({&trace, static_cast<std::uint32_t>(trace.threads.size())});
            Thread& thread = trace.threads.emplace_back(whole.threads[i]);
            const std::string_view text = symbols.text(thread.process.text);
            if (const auto pid = wholeNumberIn(text.substr(text.rfind(' ') + 1))) thread.process = {*pid};
        }
    }

    std::vector<ProcessTrace> run() {
        for (std::vector<Call>& run : whole_.runs) addRun(std::exchange(run, {}));
        for (Work work : whole_.work) {
            Trace& trace = *moveHome(work);
            if (work.collective != 0) {
                trace.collectives.push_back(whole_.collectives[work.collective - 1]);
                work.collective = static_cast<std::uint32_t>(trace.collectives.size());
            }
            trace.work.append(work);
        }
        for (FlowEnd end : whole_.flows) {
            if (Trace* trace = moveHome(end)) trace->flows.append(end);
        }
        return std::move(parts_);
    }

private:
    /// Gives the row its thread's number in its own trace. Null for a thread that has only arrows.
    template <class Row>
    Trace* moveHome(Row& row) const {
        const auto [trace, thread] = homes_[row.thread];
        row.thread = thread;
        return trace;
    }

    void addRun(const std::vector<Call>& run) {
        std::map<Trace*, std::vector<Call>> runs;
        for (Call call : run) {
            Trace* trace = moveHome(call);
            if (call.kind == CallKind::Memory) {
                trace->memory.append(whole_.memory[call.number]);
                call.number = static_cast<std::int64_t>(trace->memory.size() - 1);
            }
            runs[trace].push_back(call);
        }
        for (auto& [trace, calls] : runs) trace->runs.push_back(std::move(calls));
    }

    Trace& whole_;
    std::vector<ProcessTrace> parts_;
    std::vector<std::pair<Trace*, std::uint32_t>> homes_; // By thread of the whole.
};

class ProcessesDraft : public Draft {
public:
    explicit ProcessesDraft(std::vector<ProcessTrace> processes) : processes_(std::move(processes)) {}

    void finish(RecordingBuilder&, Progress&) override {
        throw std::logic_error("Each process is finished apart.");
    }

    std::vector<std::string> processes() override {
        std::vector<std::string> names;
        for (const ProcessTrace& process : processes_) names.push_back(process.name);
        return names;
    }

    void finishProcess(std::size_t place, const Recording& file, RecordingBuilder& builder,
                       Progress& progress) override {
        ProcessTrace process = std::move(processes_[place]);
        HashMap<std::uint64_t, StringId> strings;
        process.trace.forEachString([&](StringId& id) {
            if (!id) return;
            StringId& own = strings[id.raw()];
            id = own = own ? own : builder.symbols().string(file.text(id));
        });
        builder.metadata().rank = process.rank;
        builder.metadata().pid = process.pid;
        import(process.trace, builder, progress);
    }

private:
    std::vector<ProcessTrace> processes_;
};

} // namespace

std::unique_ptr<Draft> readRanks(Input& input, Reading& reading) {
    Trace trace = read(input, {reading.keepsUserMetadata}, reading.builder, reading.repairs);
    reading.unread += trace.unread;
    const Symbols& symbols = reading.builder.symbols();
    const std::vector<RankLabel> ranks = ranksOfThreads(trace, symbols);
    if (std::ranges::all_of(ranks, &std::string::empty, &RankLabel::name))
        return std::make_unique<DraftOf<Trace>>(std::move(trace));
    return draftOfProcesses(RankSplitter(trace, ranks, symbols).run(), reading.builder);
}

std::unique_ptr<Draft> draftOfProcesses(std::vector<ProcessTrace> processes, RecordingBuilder& builder) {
    if (processes.size() > 1) return std::make_unique<ProcessesDraft>(std::move(processes));
    builder.metadata().pid = processes[0].pid;
    return std::make_unique<DraftOf<Trace>>(std::move(processes[0].trace));
}

} // namespace vramscope::trace
