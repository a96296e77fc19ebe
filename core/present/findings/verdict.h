#pragma once

#include "core/analysis/findings/finding.h"

namespace vramscope {

/// A finding in words, in the one shape that the window, the terminal, JSON and HTML show.
struct Verdict : Finding {
    enum class Weight { Information, Trouble, Failure };
    /// What is best opened beside it.
    enum class View { Blocks, BlocksAtPeak, Owners, Steps, IdleGaps, Threads, PythonLines };

    // Keys in JSON, where they are a public interface.
    std::string_view kind, cause;
    std::vector<std::pair<const char*, std::int64_t>> figures; // Any may be kUnknown.

    std::optional<std::string> owner;               // The path of what holds the memory.
    std::optional<std::vector<std::int64_t>> ranks; // Of a hang: those that the others wait for.

    std::string title;   // "Leak"
    std::string message; // One plain sentence with numbers, or two.
    std::vector<std::string> details;
    std::string remedy;
    std::optional<std::string> allocConf; // Settings that a replay shows to help.
    std::vector<Holder> categories;

    Weight weight = Weight::Trouble;
    View view = View::Blocks;
    bool spansRecording = false; // It builds up, so a moment does not show it.
    bool showsSiteAlone = false; // Its blocks would be lost under the rest.

    /// The later OOMs of the same cause on the same device. People read them as a count.
    std::vector<Verdict> repeats;
    /// The title, with that count.
    std::string heading() const;
};

struct Verdicts {
    std::vector<Verdict> findings; // The most urgent first, which among OOMs is the latest.
    /// What could not be looked for, and how to record it.
    std::vector<std::string> limits;
    std::vector<std::string_view> examined; // What could: keys in JSON.
    std::string allClear;                   // What to say if there is no trouble.
    bool sawTooFewSteps = false;            // To look for leaks.

    std::size_t troubles() const {
        return std::count_if(findings.begin(), findings.end(), [](const Verdict& verdict) {
            return verdict.weight != Verdict::Weight::Information;
        });
    }
    bool foundNoTrouble() const { return troubles() == 0; }
    bool hasFailure() const { return !findings.empty() && findings[0].weight == Verdict::Weight::Failure; }
    /// Each once.
    std::vector<std::string> titlesOfTroubles() const;
    /// With a finding for each OOM, in order of time.
    std::vector<const Verdict*> withRepeats() const;
    /// For a rank whose job gets one verdict on that.
    Verdicts withoutHang() const;
};

struct Diagnosis;
Verdicts verdictsOf(const Recording& recording, const Diagnosis& diagnosis);
/// Diagnoses it first.
Verdicts verdictsOn(const Recording& recording, std::optional<std::int64_t> capacity = {});

} // namespace vramscope
