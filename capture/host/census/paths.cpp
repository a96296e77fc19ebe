#include "capture/host/census/paths.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/text.h"

namespace vramscope::census {
namespace {

using Form = Step::Form;

/// A dict with more entries that hold tensors is a table, and not a record with named fields.
constexpr std::uint32_t kMostFields = 8;
/// Unless it has no more than these, and one of them holds most of its bytes.
constexpr std::uint32_t kMostUnevenFields = 64;
/// With more attributes that hold tensors, the numbered ones were made by setattr() in a loop.
constexpr std::uint32_t kMostAttributes = 32;
constexpr int kDeepest = 24;

bool isIdentifier(std::string_view name) {
    const auto isLetter = [](unsigned char letter) {
        return letter >= 0x80 || letter == '_' || std::isalnum(letter) != 0;
    };
    return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
           std::ranges::all_of(name, isLetter);
}

std::string subscript(std::string_view key) {
    std::string text = "['";
    for (const char letter : key) {
        if (letter == '\'' || letter == '\\' || letter == '\n') text += '\\';
        text += letter == '\n' ? 'n' : letter;
    }
    return text + "']";
}

/// "cell()" for "notebook.<locals>.cell".
std::string callOf(std::string_view function) {
    constexpr std::string_view kInner = "<locals>.";
    const std::size_t inner = function.rfind(kInner);
    return std::string(function.substr(inner == std::string_view::npos ? 0 : inner + kInner.size())) + "()";
}

void append(std::string& path, const Step& step, bool isFolded) {
    if (isFolded && step.form == Form::Attribute) {
        path.append(".").append(withoutNumber(step.text)).append("*");
        return;
    }
    const std::string arrow = path.empty() ? "" : " → ";
    const std::string text(step.text);
    switch (isFolded ? Form::Item : step.form) {
    case Form::Attribute:
        path += !isIdentifier(text) ? subscript(text) : path.empty() ? text : "." + text;
        break;
    case Form::Key:
        path += subscript(text);
        break;
    case Form::Number:
        path += "[" + (text.empty() ? std::to_string(step.index) : text) + "]";
        break;
    case Form::Item:
        path += "[*]";
        break;
    case Form::Local:
        path += arrow + callOf(step.holder) + " local " + text;
        break;
    case Form::Temporary:
        path += arrow + callOf(step.holder) + " temporary";
        break;
    case Form::Closure:
        path += arrow + "closure " + text;
        break;
    case Form::Inner:
        path += arrow + "(inside " + std::string(step.holder) + ")";
        break;
    case Form::Graph:
        path += arrow + "autograd graph";
        break;
    case Form::HeldOutside:
        path += text.empty() ? std::string(kNativeOwner) : "(" + text + " in native code)";
        break;
    case Form::Exception:
        path += "(" + text + " being handled)";
        break;
    case Form::Garbage:
        path += "(garbage) " + text;
        break;
    default:
        path += text;
    }
}

} // namespace

Paths::Paths(const HeapGraph& graph, const Retainers& retainers)
    : graph_(graph),
      retainers_(retainers),
      placeOf_(graph.size(), kNone),
      usedChildren_(graph.size()),
      isTable_(graph.size()) {
    findTables();
    placeAll();
    for (int round = 0; round < kDeepest && foldKeysBesideWildcards(); ++round) placeAll();
}

bool Paths::isUsed(NodeId node) const {
    return usedChildren_[node] > 0 || graph_[node].kind == NodeKind::Storage ||
           graph_[node].kind == NodeKind::GraphNode;
}

void Paths::findTables() {
    std::vector<float> bytes(graph_.size());
    std::vector<float> ofLargestChild(graph_.size());
    const std::vector<NodeId>& order = retainers_.order();
    for (auto each = order.rbegin(); each != order.rend(); ++each) {
        const NodeId node = *each;
        if (const auto* storage = graph_.storageOf(node)) bytes[node] += static_cast<float>(storage->bytes);
        const bool isUneven = 2 * ofLargestChild[node] > bytes[node];
        isTable_[node] = usedChildren_[node] > (isUneven ? kMostUnevenFields : kMostFields);
        const NodeId parent = retainers_.parentOf(node);
        if (!isUsed(node) || parent == kNoNode) continue;
        ++usedChildren_[parent];
        bytes[parent] += bytes[node];
        ofLargestChild[parent] = std::max(ofLargestChild[parent], bytes[node]);
    }
}

std::optional<std::string_view> Paths::stemOf(NodeId holder, const Step& step) const {
    if (step.form != Form::Attribute || step.isOfStructure || usedChildren_[holder] <= kMostAttributes ||
        !isIdentifier(step.text))
        return std::nullopt;
    // A notebook's globals are numbered too, and its user needs to know which.
    const NodeId above = retainers_.parentOf(holder);
    const bool isGlobal = above != kNoNode && graph_[above].kind == NodeKind::Namespace;
    const std::string_view stem = withoutNumber(step.text);
    return isGlobal || stem == step.text ? std::nullopt : std::optional(stem);
}

void Paths::placeAll() {
    places_.clear();
    patterns_.clear();
    patternOfStep_.clear();
    for (const NodeId node : retainers_.order()) {
        const std::size_t before = places_.size();
        const Edge* edge = retainers_.edgeInto(node);
        PlaceId& place = placeOf_[node];
        place = edge != nullptr ? placeAlong(*edge) : addPlace(kNone, kNoNode, retainers_.firstStep(node));
        if (edge == nullptr && graph_[node].kind == NodeKind::GraphNode)
            place = addPlace(place, node, {Form::Graph});
        for (std::size_t added = before; added < places_.size() && isUsed(node); ++added)
            patterns_[places_[added].pattern].used.push_back(static_cast<PlaceId>(added));
    }
}

// `x[*]` reads as all of x, so no `x['key']` may stand beside it.
bool Paths::foldKeysBesideWildcards() {
    std::vector<bool> hasWildcard(patterns_.size());
    for (const Pattern& pattern : patterns_) {
        if (pattern.isFolded && pattern.step.form != Form::Attribute && pattern.used.size() > 1)
            hasWildcard[pattern.parent] = true;
    }
    bool hasFolded = false;
    for (const Pattern& pattern : patterns_) {
        if (pattern.isFolded || pattern.step.form != Form::Key || !hasWildcard[pattern.parent]) continue;
        for (const PlaceId place : pattern.used) hasFolded = isTable_[places_[place].holder] = true;
    }
    return hasFolded;
}

std::optional<PlaceId> Paths::startOf(PlaceId place, PatternId pattern) const {
    while (place != kNone && patternOf(place) != pattern) place = places_[place].parent;
    return place != kNone ? std::optional(place) : std::nullopt;
}

std::optional<PlaceId> Paths::earlierRound(PlaceId place, const Step& step) const {
    if (patterns_[patternOf(place)].depth >= kDeepest) return place;
    if (step.isOfStructure || step.form == Form::Number || step.form == Form::Item) return std::nullopt;
    std::optional<PlaceId> latest;
    for (; place != kNone; place = places_[place].parent) {
        const Step& earlier = places_[place].step;
        if (earlier.form != step.form || earlier.text != step.text || earlier.holder != step.holder) continue;
        if (latest) return latest;
        latest = place;
    }
    return std::nullopt;
}

PlaceId Paths::placeAlong(const Edge& edge) {
    const PlaceId from = placeOf_[edge.from];
    const Step step = retainers_.stepAlong(edge);
    const bool goesOnInside =
        (step.form == Form::Graph || step.form == Form::Inner) && lastStepOf(from).form == step.form;
    if (step.form == Form::None || goesOnInside) return from;
    const auto earlier = earlierRound(from, step);
    if (!earlier) return addPlace(from, edge.from, step);
    if (retainers_.edgeInto(edge.to) == &edge && usedChildren_[edge.to] > 0)
        patterns_[patternOf(*earlier)].isRepeated = true;
    return *earlier;
}

PlaceId Paths::addPlace(PlaceId parent, NodeId holder, const Step& step) {
    const std::optional<std::string_view> stem = stemOf(holder, step);
    const bool isFolded = stem || step.form == Form::Number || step.form == Form::Item ||
                          (step.form == Form::Key && isTable_[holder]);
    const Form form = isFolded ? Form::Item : step.form;
    const bool showsHolder = form == Form::Local || form == Form::Temporary || form == Form::Inner;
    const StirredHash hash;
    const std::uint64_t name =
        hash(std::pair(hash(isFolded ? stem.value_or("") : step.text), showsHolder ? hash(step.holder) : 0));
    const PatternId above = parent != kNone ? patternOf(parent) : kNone;
    const auto [entry, isNew] =
        patternOfStep_.try_emplace({name, std::uint64_t{above} << 8 | static_cast<std::uint64_t>(form)},
                                   static_cast<PatternId>(patterns_.size()));
    if (isNew) patterns_.push_back({above, step, above != kNone ? patterns_[above].depth + 1 : 0, isFolded});
    places_.push_back({parent, entry->second, holder, step});
    return static_cast<PlaceId>(places_.size() - 1);
}

std::string Paths::write(std::vector<PlaceId> places, bool foldsLast) const {
    std::vector<std::pair<PlaceId, bool>> steps; // From the last, each with whether it is folded.
    while (places[0] != kNone) {
        const Step& first = lastStepOf(places[0]);
        const auto differs = [&](PlaceId place) {
            const Step& step = lastStepOf(place);
            return step.form != first.form || step.text != first.text || step.index != first.index;
        };
        steps.emplace_back(places[0],
                           patterns_[patternOf(places[0])].isFolded &&
                               ((foldsLast && steps.empty()) || std::ranges::any_of(places, differs)));
        for (PlaceId& place : places) place = places_[place].parent;
        places.erase(std::unique(places.begin(), places.end()), places.end());
    }
    std::string path;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        append(path, lastStepOf(step->first), step->second);
        if (patterns_[patternOf(step->first)].isRepeated) path += "…";
    }
    return validUtf8(path);
}

// Memory piles up at the step with the most items for each of its holders.
PatternId Paths::findContainer(PatternId pattern) const {
    PatternId best = patterns_[pattern].step.form == Form::Graph ? patterns_[pattern].parent : pattern;
    double mostItems = 1;
    for (PatternId id = pattern; patterns_[id].parent != kNone; id = patterns_[id].parent) {
        const Pattern& each = patterns_[id];
        const Pattern& above = patterns_[each.parent];
        const double items = each.isRepeated
                                 ? HUGE_VAL
                                 : static_cast<double>(each.used.size()) /
                                       static_cast<double>(std::max<std::size_t>(1, above.used.size()));
        // A model or an optimizer is a container too, unless a pile lies inside it or it lies in one.
        const bool isPart =
            each.step.isOfStructure || (above.step.isOfStructure && above.step.text == "state");
        if (isPart && mostItems <= 1) best = each.parent;
        if (!isPart && items > 1 && items >= mostItems) std::tie(best, mostItems) = std::pair(id, items);
    }
    return best;
}

std::int64_t Paths::boundOf(NodeId container) const {
    // A Queue has the limit, and its deque has the items.
    for (int up = 0; up < 3 && container != kNoNode; ++up, container = retainers_.parentOf(container)) {
        if (const auto* bound = graph_.boundOf(container))
            return std::clamp<std::int64_t>(bound->items, 0, INT32_MAX);
        const Edge* edge = retainers_.edgeInto(container);
        if (edge == nullptr || (edge->label.kind != EdgeKind::Attributes &&
                                !retainers_.stepAlong(*edge).text.ends_with("queue")))
            break;
    }
    return kUnknown;
}

std::int64_t Paths::boundOf(const Pattern& pattern) const {
    std::set<NodeId> holders;
    std::int64_t total = 0;
    bool areAllTold = true;
    for (const PlaceId place : pattern.used) {
        if (!holders.insert(places_[place].holder).second) continue;
        const std::int64_t bound = boundOf(places_[place].holder);
        if (bound == kUnknown) return kUnknown;
        total += bound;
        areAllTold = areAllTold && bound > 0;
    }
    return areAllTold ? total : 0;
}

const Paths::Container& Paths::containerOf(PatternId pattern) {
    const PatternId id = findContainer(pattern);
    const auto [entry, isNew] = containers_.try_emplace(id);
    const Pattern& found = patterns_[id];
    if (isNew && !found.used.empty()) {
        const bool isPile = found.isFolded && found.used.size() > 1;
        entry.value() = {write(found.used, isPile), std::ssize(found.used),
                         found.isFolded ? boundOf(found) : kUnknown};
    }
    return entry->second;
}

} // namespace vramscope::census
