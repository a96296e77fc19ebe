#include "capture/agent/torch/optimizer_identity.h"

#include <algorithm>
#include <array>
#include <memory>
#include <unordered_map>

#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/safe_read.h"
#include "capture/agent/runtime/thread_log.h"
#include "capture/agent/torch/tasks.h"

namespace vramscope::agent {
namespace {

using python::Object;
using python_frames::Position;

struct Optimizer {
    std::uintptr_t address = 0, type = 0;
    std::uint64_t identity = 0, turn = 0;

    bool isAlive() const {
        const auto header =
            readSafely<std::array<std::uintptr_t, 2>>(address); // Its references and its type.
        return header && static_cast<std::uint32_t>((*header)[0]) != 0 && (*header)[1] == type;
    }
};

struct History {
    std::unordered_map<std::uint64_t, Optimizer> byAddress, byTurn; // The latest of each.
    std::vector<Position> place;                                    // Of the last call, outermost first.
    Position wrapper{}; // Where the last call came from. Reading frames' names is most of a step's work.
    std::uint64_t address = 0, nodesMade = 0, turn = 0;
};

struct Question {
    Optimizer earlier, later;
    std::atomic<bool> areAlike = false;
};
/// The asking thread may give up waiting, so it shares the question with the worker.
std::atomic<std::shared_ptr<Question>*> asked = nullptr;

/// Needs the GIL.
std::uintptr_t firstParameterOf(const Optimizer& optimizer) {
    const auto firstOf = [](const Object& list) { return list.listSize() > 0 ? list.listItem(0) : Object(); };
    if (!optimizer.isAlive()) return 0;
    return firstOf(firstOf(Object::atAddress(optimizer.address).global("param_groups")).item("params"))
        .address();
}

bool haveSameParameters(const Optimizer& earlier, const Optimizer& later) {
    constexpr auto kLongestWait = std::chrono::milliseconds(200);
    const auto question = std::make_shared<Question>(earlier, later);
    delete asked.exchange(new std::shared_ptr(question));
    python::holdsGil() ? compareOptimizers() : python_worker::hurry(tasks::kCompareOptimizers, kLongestWait);
    delete asked.exchange(nullptr);
    return question->areAlike;
}

bool isInWrapper(const Position& position) {
    const python_frames::Source source = python_frames::sourceOf(position);
    return source.function.ends_with("wrapper") && source.file.ends_with("optim/optimizer.py");
}

/// The optimizer, and how many of the frames are inside its call. Nothing if they do not show one.
std::pair<std::uint64_t, std::size_t> optimizerIn(std::span<const char*> frames, History& last) {
    // The range is opened by record_function, which Optimizer.profile_hook_step's wrapper calls directly.
    constexpr std::size_t kDepthToSearch = 6;
    frames = frames.first(std::min(frames.size(), kDepthToSearch));
    auto found = std::ranges::find(frames, last.wrapper, python_frames::positionOf);
    if (found == frames.end()) found = std::ranges::find_if(frames, isInWrapper, python_frames::positionOf);
    if (found == frames.end()) return {};
    last.wrapper = python_frames::positionOf(*found);
    return {reinterpret_cast<std::uintptr_t>(python_frames::firstPackedArgument(*found)),
            found - frames.begin() + 1};
}

/// All threads share one history, with no lock that a fork could inherit. One that finds it taken starts
/// anew.
class SharedHistory {
public:
    SharedHistory() : history_(spare.exchange(nullptr)) {
        if (history_ == nullptr) history_ = new History;
    }
    SharedHistory(const SharedHistory&) = delete;
    SharedHistory& operator=(const SharedHistory&) = delete;
    ~SharedHistory() { delete spare.exchange(history_); }
    History& get() const { return *history_; }

private:
    static inline std::atomic<History*> spare = nullptr;
    History* history_;
};

} // namespace

OptimizerCall identifyOptimizer(std::string_view rangeName, std::uint64_t nodesMade) {
    constexpr std::size_t kMostRemembered = 100'000;
    std::array<const char*, python_frames::kMaxFrames> room; // NOLINT(*-member-init): only its start is read.
    const char* top = python_frames::topOf(python_frames::threadState()).frame;
    const std::span frames(room.data(), python_frames::list(top, room));
    const SharedHistory shared;
    History& last = shared.get();
    const auto [address, inside] = optimizerIn(frames, last);
    if (address == 0) return {std::hash<std::string_view>()(rangeName)};
    std::vector<Position> place;
    place.reserve(frames.size());
    std::uint64_t key = 0;
    for (std::size_t i = frames.size(); i-- > inside;) {
        const Position& position = place.emplace_back(python_frames::positionOf(frames[i]));
        key = mix(mix(key, position.fingerprint), static_cast<std::uint32_t>(position.instruction));
    }

    if (last.byTurn.size() + last.byAddress.size() > kMostRemembered) last = {};
    const auto [before, now] = std::ranges::mismatch(last.place, place);
    const bool jumpsBack = before != last.place.end() && now != place.end() && before->code == now->code &&
                           now->instruction < before->instruction;
    const bool goesOn = last.place == place && last.nodesMade == nodesMade;
    last.turn = goesOn ? last.turn + (address != last.address ? 1 : 0) : 0;
    key = mix(key, last.turn);
    const auto known = last.byAddress.find(address);
    // Once another has taken an optimizer's turn, its address may well be that of a new one.
    const bool isKnown = known != last.byAddress.end() &&
                         (known->second.turn == key || last.byTurn[known->second.turn].address == address);
    Optimizer optimizer{address, reinterpret_cast<const std::uintptr_t*>(address)[1],
                        isKnown ? known->second.identity : mix(key, address), key};
    Optimizer& earlier = last.byTurn.try_emplace(key, optimizer).first->second;
    // Optimizers that take one turn by rotation are compared only once.
    const bool hasHadThisTurn = isKnown && known->second.turn == key;
    const auto isGone = [&] { return !earlier.isAlive() || last.byAddress[earlier.address].turn != key; };
    if (earlier.address == address || isGone() || (!hasHadThisTurn && haveSameParameters(earlier, optimizer)))
        optimizer.identity = earlier.identity;
    earlier = last.byAddress[address] = optimizer;
    last.place = std::move(place);
    last.address = address;
    last.nodesMade = nodesMade;
    return {optimizer.identity, jumpsBack};
}

void compareOptimizers() {
    const std::unique_ptr<std::shared_ptr<Question>> taken(asked.exchange(nullptr));
    if (!taken) return;
    Question& question = **taken;
    const std::uintptr_t parameter = firstParameterOf(question.earlier);
    question.areAlike = parameter != 0 && parameter == firstParameterOf(question.later);
}

} // namespace vramscope::agent
