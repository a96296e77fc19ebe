// Folds paths that differ only in an index or a key, and writes them as Python would.
//
// A place is one path, such as `history[7].loss`. Its pattern is `history[*].loss`, which all its siblings
// share. A step is written with its index or key only where all the places in question agree on it.
#pragma once

#include "capture/host/census/retainers.h"

namespace vramscope::census {

using PlaceId = std::uint32_t;
using PatternId = std::uint32_t;

class Paths {
public:
    /// Where the items of a pile are, or else the model or optimizer that a path leads into.
    struct Container {
        std::string path;
        std::int64_t items = 1, bound = kUnknown;
    };

    Paths(const HeapGraph& graph, const Retainers& retainers);

    PlaceId placeOf(NodeId node) const { return placeOf_[node]; }
    PatternId patternOf(PlaceId place) const { return places_[place].pattern; }
    const Step& lastStepOf(PlaceId place) const { return places_[place].step; }
    /// The part of the path that has that pattern, if any.
    std::optional<PlaceId> startOf(PlaceId place, PatternId pattern) const;
    /// The place that its target would have if this edge were its path.
    PlaceId placeAlong(const Edge& edge);

    /// The places must have one pattern.
    std::string write(std::vector<PlaceId> places, bool foldsLast = false) const;
    const Container& containerOf(PatternId pattern);

private:
    static constexpr std::uint32_t kNone = UINT32_MAX;

    struct Place {
        PlaceId parent;
        PatternId pattern;
        NodeId holder; // That the step leads from.
        Step step;
    };
    struct Pattern {
        PatternId parent;
        Step step;
        int depth = 0;
        bool isFolded = false;
        bool isRepeated = false; // It stands for any number of such steps, as along a linked list.
        std::vector<PlaceId> used;
    };

    /// Whether it is on the path of a storage or an autograd node.
    bool isUsed(NodeId node) const;
    void findTables();
    /// For one of an object's many numbered attributes, its name without the number.
    std::optional<std::string_view> stemOf(NodeId holder, const Step& step) const;
    void placeAll();
    /// Returns whether that has folded any more keys.
    bool foldKeysBesideWildcards();
    PlaceId addPlace(PlaceId parent, NodeId holder, const Step& step);
    std::optional<PlaceId> earlierRound(PlaceId place, const Step& step) const;
    std::int64_t boundOf(NodeId container) const;
    /// Of all its holders together, if each has one.
    std::int64_t boundOf(const Pattern& pattern) const;
    PatternId findContainer(PatternId pattern) const;

    const HeapGraph& graph_;
    const Retainers& retainers_;
    std::vector<PlaceId> placeOf_;
    std::vector<std::uint32_t> usedChildren_;
    std::vector<bool> isTable_; // Its keys are folded.
    std::vector<Place> places_;
    std::vector<Pattern> patterns_;
    HashMap<std::pair<std::uint64_t, std::uint64_t>, PatternId> patternOfStep_;
    HashMap<PatternId, Container> containers_;
};

} // namespace vramscope::census
