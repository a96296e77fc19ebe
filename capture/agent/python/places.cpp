#include "capture/agent/python/places.h"

#include "core/torch/names.h"

namespace vramscope::agent {
namespace {

std::uint64_t numberOf(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

} // namespace

void Places::create(ThreadLog& log) {
    log.extension = std::make_unique<Places>(log);
}

void Places::forgetThread() {
    enclosing_ = {};
    outermostCall_ = 0;
}

Places::StackNode Places::stackNode(std::uint32_t parent, const python_frames::Position& position) {
    const std::uint64_t key =
        mix(mix(numberOf(position.code), position.fingerprint),
            std::uint64_t{parent} << 32 | static_cast<std::uint32_t>(position.instruction));
    const auto known = stacks_.find(key);
    return known != stacks_.end() ? known->second : defineNode(key, parent, position);
}

Places::StackNode Places::defineNode(std::uint64_t key, std::uint32_t parent,
                                     const python_frames::Position& position) {
    const python_frames::Source source = python_frames::sourceOf(position);
    const protocol::StackNode node{++log_.channel().lastStack, parent, log_.intern(source.file),
                                   log_.intern(source.function), source.line};
    if (node.file == 0 || node.function == 0 || !log_.write(node)) return {};
    const bool callsModule =
        source.function.ends_with("_wrapped_call_impl") && source.file.ends_with("nn/modules/module.py");
    if (isGeneratedFile(source.file)) hasSeenGeneratedFile = true;
    makeRoom(stacks_);
    return stacks_[key] = {node.id, callsModule};
}

Places::Overlap Places::findOverlap(const char* top) {
    // Between two looks, a job seldom returns from more calls, or makes more.
    constexpr std::size_t kNearby = 8;
    const std::size_t outermost = depth_ - std::min(depth_, kNearby);
    std::size_t added = 0;
    for (const char* frame = python_frames::ownFrom(top); frame != nullptr && added < kNearby;
         frame = python_frames::callerOf(frame)) {
        std::size_t kept = depth_;
        while (kept > outermost && seen_[kept - 1].top.frame != frame) --kept;
        if (kept > outermost) {
            const auto unmoved = python_frames::countUnmoved(std::span(seen_).first(kept));
            if (!unmoved || kept + added > added_.size()) break;
            return {*unmoved, kept, added};
        }
        added_[added++] = frame;
    }
    return {.added = python_frames::list(top, added_)};
}

[[gnu::flatten]] std::uint32_t Places::readStack(const char* top) {
    const Overlap overlap = findOverlap(top);
    const std::size_t depth = overlap.kept + overlap.added;
    if (depth > levels_.size()) [[unlikely]]
        makeLevels(depth);
    const auto frameAt = [&](std::size_t level) {
        return level < overlap.kept ? seen_[level].top.frame : added_[depth - 1 - level];
    };
    std::size_t level = overlap.unmoved;
    if (level == overlap.kept) {
        for (; level < std::min(depth, depth_) && python_frames::see(frameAt(level)).isAt(seen_[level]);
             ++level)
            seen_[level].top.frame = frameAt(level);
    }
    while (moduleDepth_ > 0 && moduleLevels_[moduleDepth_ - 1] >= level) --moduleDepth_;
    std::uint32_t stack = level > 0 ? levels_[level - 1].node.id : 0;
    for (depth_ = level; depth_ < depth; ++depth_) {
        const char* frame = frameAt(depth_);
        const StackNode node = stackNode(stack, python_frames::positionOf(frame));
        stack = node.id;
        if (stack == 0) return depth_ = moduleDepth_ = 0; // Half a stack would blame the wrong line.
        seen_[depth_] = python_frames::see(frame);
        levels_[depth_].node = node;
        if (node.callsModule) moduleLevels_[moduleDepth_++] = static_cast<std::uint16_t>(depth_);
    }
    return stack;
}

[[gnu::flatten]] std::uint32_t Places::readOwnStack() {
    return readStack(python_frames::topOf(python_frames::threadState()).frame);
}

std::uint32_t Places::moduleCall(std::uint32_t parent, const void* module) {
    const char* className = python_frames::classNameOf(module);
    const std::uint64_t key = mix(mix(numberOf(module), numberOf(className)), parent);
    if (const auto known = moduleCalls_.find(key); known != moduleCalls_.end()) return known->second;
    const protocol::ModuleCall call{numberOf(module), ++log_.channel().lastModuleCall, parent,
                                    log_.intern(className)};
    if (call.className == 0 || !log_.write(call)) return 0;
    makeRoom(moduleCalls_);
    moduleCalls_.emplace(key, call.id);
    return call.id;
}

[[gnu::flatten]] bool Places::enterOutermost(const void* call) {
    const char* thread = python_frames::threadState();
    enclosing_.call = nullptr; // Until all of it is known.
    enclosing_.top = python_frames::topOf(thread);
    enclosing_.thread = enclosing_.top.frame != nullptr ? thread : nullptr;
    enclosing_.stack = readStack(enclosing_.top.frame);
    enclosing_.moduleCall = 0;
    bool startsOutermost = false;
    for (const std::size_t depth : std::span(moduleLevels_).first(moduleDepth_)) {
        const char* frame = seen_[depth].top.frame;
        const void* module = python_frames::firstArgument(frame);
        if (module == nullptr) continue;
        const std::uint32_t outer = enclosing_.moduleCall;
        if (outer == 0) {
            const std::uint64_t identity = python_frames::callIdentity(frame);
            startsOutermost = identity != outermostCall_;
            outermostCall_ = identity;
        }
        Level& level = levels_[depth];
        const char* className = python_frames::classNameOf(module);
        if (level.module != module || level.className != className || level.outerCall != outer ||
            level.moduleCall == 0)
            level = {level.node, module, className, moduleCall(outer, module), outer};
        enclosing_.moduleCall = level.moduleCall;
        if (level.moduleCall == 0) return false;
    }
    enclosing_.call = call;
    return startsOutermost;
}

} // namespace vramscope::agent
