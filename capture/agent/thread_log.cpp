#include "capture/agent/thread_log.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace vramscope::agent {
namespace {

/// Bounds our memory in a job that makes new names or code for ever. What is forgotten is defined again.
template <class Map>
void makeRoom(Map& map) {
    constexpr std::size_t kMaxEntries = 100'000;
    if (map.size() >= kMaxEntries) map.clear();
}

std::size_t mix(std::uint32_t parent, const void* address, std::size_t extra) {
    return (reinterpret_cast<std::uintptr_t>(address) + extra) * 0x9E3779B97F4A7C15ULL + parent;
}

} // namespace

std::size_t ThreadLog::Hash::operator()(const StackKey& key) const {
    return mix(key.parent, key.position.code, static_cast<std::size_t>(key.position.instruction));
}

std::size_t ThreadLog::Hash::operator()(const ModuleKey& key) const {
    return mix(key.parent, key.module, 0);
}

ThreadLog::ThreadLog(Channel& channel)
    : channel_(channel), serial_(channel.serial), thread_(static_cast<std::uint32_t>(syscall(SYS_gettid))) {
    std::array<char, 17> name{};
    prctl(PR_GET_NAME, name.data());
    write(protocol::ThreadName{thread_ == static_cast<std::uint32_t>(getpid())}, name.data());
}

std::uint32_t ThreadLog::intern(std::string_view text) {
    if (const auto known = strings_.find(text); known != strings_.end()) return known->second;
    const std::uint32_t id = ++channel_.lastString;
    if (!write(protocol::String{id}, text)) return 0;
    makeRoom(strings_);
    strings_.emplace(text, id);
    return id;
}

const ThreadLog::StackEntry* ThreadLog::stackEntry(const StackKey& key) {
    if (const auto known = stacks_.find(key); known != stacks_.end()) return &known->second;
    const python_frames::Source source = python_frames::sourceOf(key.position);
    const protocol::StackNode node{++channel_.lastStack, key.parent, intern(source.file),
                                   intern(source.function), source.line};
    if (node.file == 0 || node.function == 0 || !write(node)) return nullptr;
    const bool callsModule =
        source.function.ends_with("_wrapped_call_impl") && source.file.ends_with("nn/modules/module.py");
    makeRoom(stacks_);
    return &stacks_.emplace(key, StackEntry{key.position, node.id, callsModule}).first->second;
}

std::uint32_t ThreadLog::currentStack() {
    if (!channel_.withStacks) return 0;
    python_frames::read(frames_);
    auto frame = frames_.rbegin();
    std::size_t shared = 0;
    for (; frame != frames_.rend() && shared < stack_.size(); ++frame, ++shared) {
        if (stack_[shared].position != frame->position) break;
    }
    stack_.resize(shared);
    for (; frame != frames_.rend(); ++frame) {
        const StackEntry* entry = stackEntry({stack_.empty() ? 0 : stack_.back().id, frame->position});
        if (entry == nullptr) {
            stack_.clear(); // Half a stack would blame the wrong line.
            break;
        }
        stack_.push_back(*entry);
    }
    return stack_.empty() ? 0 : stack_.back().id;
}

std::uint32_t ThreadLog::moduleCall(const ModuleKey& key) {
    if (const auto known = moduleCalls_.find(key); known != moduleCalls_.end()) return known->second;
    const protocol::ModuleCall call{reinterpret_cast<std::uintptr_t>(key.module), ++channel_.lastModuleCall,
                                    key.parent, intern(key.className)};
    if (call.className == 0 || !write(call)) return 0;
    makeRoom(moduleCalls_);
    moduleCalls_.emplace(key, call.id);
    return call.id;
}

ThreadLog::Modules ThreadLog::currentModules() {
    Modules modules;
    for (std::size_t depth = 0; depth < stack_.size(); ++depth) {
        if (!stack_[depth].callsModule) continue;
        const python_frames::Frame& frame = frames_[frames_.size() - 1 - depth];
        const void* module = python_frames::firstArgument(frame);
        if (module == nullptr) continue;
        if (modules.call == 0) {
            const std::uint64_t identity = python_frames::callIdentity(frame);
            modules.startsOutermost = identity != outermostCall_;
            outermostCall_ = identity;
        }
        modules.call = moduleCall({modules.call, module, python_frames::classNameOf(module).data()});
        if (modules.call == 0) return {};
    }
    return modules;
}

std::uint64_t ThreadLog::currentOptimizer() {
    // The range is opened by record_function, which Optimizer.profile_hook_step's wrapper calls directly.
    constexpr std::size_t kDepthToSearch = 6;
    std::vector<python_frames::Frame> frames;
    python_frames::read(frames);
    frames.resize(std::min(frames.size(), kDepthToSearch));
    for (const python_frames::Frame& frame : frames) {
        const python_frames::Source source = python_frames::sourceOf(frame.position);
        if (source.function.ends_with("wrapper") && source.file.ends_with("optim/optimizer.py")) {
            return reinterpret_cast<std::uintptr_t>(python_frames::firstPackedArgument(frame));
        }
    }
    return 0;
}

} // namespace vramscope::agent
