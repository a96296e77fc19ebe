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

[[gnu::flatten]] std::uint32_t Places::readStack(const char* top) {
    const std::size_t depth = python_frames::list(top, frames_);
    const auto positionAt = [&](std::size_t level) {
        return python_frames::positionOf(frames_[depth - 1 - level]);
    };
    std::size_t level = 0;
    for (const std::size_t both = std::min(depth, depth_);
         level < both && levels_[level].position == positionAt(level);)
        ++level;
    while (moduleDepth_ > 0 && moduleLevels_[moduleDepth_ - 1] >= level) --moduleDepth_;
    std::uint32_t stack = level > 0 ? levels_[level - 1].node.id : 0;
    if (depth > levels_.size()) [[unlikely]]
        makeLevels(depth);
    for (depth_ = level; depth_ < depth; ++depth_) {
        const python_frames::Position position = positionAt(depth_);
        const StackNode node = stackNode(stack, position);
        stack = node.id;
        if (stack == 0) return depth_ = moduleDepth_ = 0; // Half a stack would blame the wrong line.
        levels_[depth_].position = position;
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

[[gnu::flatten]] Places::Place Places::enterOutermost(const void* call) {
    const char* thread = python_frames::threadState();
    const python_frames::Top top = python_frames::topOf(thread);
    Place place{readStack(top.frame)};
    for (const std::size_t depth : std::span(moduleLevels_).first(moduleDepth_)) {
        const char* frame = frames_[depth_ - 1 - depth];
        const void* module = python_frames::firstArgument(frame);
        if (module == nullptr) continue;
        if (place.moduleCall == 0) {
            const std::uint64_t identity = python_frames::callIdentity(frame);
            place.startsOutermostModule = identity != outermostCall_;
            outermostCall_ = identity;
        }
        Level& level = levels_[depth];
        const char* className = python_frames::classNameOf(module);
        if (level.module != module || level.className != className || level.outerCall != place.moduleCall ||
            level.moduleCall == 0)
            level = {level.position,  level.node, module, className, moduleCall(place.moduleCall, module),
                     place.moduleCall};
        place.moduleCall = level.moduleCall;
        if (place.moduleCall == 0) return {place.stack};
    }
    enclosing_ = {call, top.frame != nullptr ? thread : nullptr, top, {place.stack, place.moduleCall}};
    return place;
}

} // namespace vramscope::agent
