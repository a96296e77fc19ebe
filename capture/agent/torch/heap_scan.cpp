#include "capture/agent/torch/heap_scan.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "capture/agent/python/api.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::heap_scan {
namespace {

using protocol::Memory;
using python::Object;

struct NamedModule {
    Object module;
    std::string path;
};

class ModuleTrees {
public:
    explicit ModuleTrees(Object moduleType) : moduleType_(std::move(moduleType)) {}

    /// What named_modules() gives for each module that no other contains, the largest tree first.
    std::vector<std::vector<NamedModule>> list(const std::vector<Object>& modules) const {
        std::unordered_set<std::uintptr_t> contained;
        for (const Object& module : modules) {
            for (const NamedModule& child : childrenOf(module)) contained.insert(child.module.address());
        }
        std::vector<std::vector<NamedModule>> trees;
        for (const Object& module : modules) {
            if (!contained.contains(module.address())) trees.push_back(treeOf(module));
        }
        std::stable_sort(trees.begin(), trees.end(),
                         [](const auto& a, const auto& b) { return a.size() > b.size(); });
        return trees;
    }

private:
    std::vector<NamedModule> childrenOf(const Object& module) const {
        std::vector<NamedModule> children;
        for (const auto& [name, child] : module.instanceDict().item("_modules").dictItems()) {
            if (child.isInstanceOf(moduleType_)) children.push_back({child, name.text()});
        }
        return children;
    }

    std::vector<NamedModule> treeOf(const Object& root) const {
        std::vector<NamedModule> tree;
        std::vector<NamedModule> waiting{{root, ""}};
        std::unordered_set<std::uintptr_t> seen;
        while (!waiting.empty()) {
            NamedModule next = std::move(waiting.back());
            waiting.pop_back();
            if (!seen.insert(next.module.address()).second) continue;
            const std::vector<NamedModule> children = childrenOf(next.module);
            for (auto child = children.rbegin(); child != children.rend(); ++child) {
                waiting.push_back(
                    {child->module, next.path.empty() ? child->path : next.path + "." + child->path});
            }
            tree.push_back(std::move(next));
        }
        return tree;
    }

    Object moduleType_;
};

void onModuleDeath(std::uintptr_t address) {
    emit(protocol::ModuleGone{address});
}

void sendStorageOf(const Object& tensor) {
    const Object storage = tensor.attribute("untyped_storage").call();
    // Borrowed memory (NumPy's, a mapped file's) is not resizable, and we would never see it freed.
    if (!storage.attribute("resizable").call().isTrue()) return;
    const std::int64_t address = storage.attribute("data_ptr").call().integer().value_or(0);
    const std::int64_t size = storage.attribute("nbytes").call().integer().value_or(0);
    if (address == 0 || size == 0) return;
    emit(Memory{.address = static_cast<std::uint64_t>(address),
                .size = size,
                .requested = size,
                .action = Memory::BaselineBlock});
}

void sendModuleNames(const std::vector<Object>& modules, const Object& moduleType) {
    // Weak references tell us when an address is free to mean another module. Never destroyed: that needs the
    // GIL.
    static auto& watched = *new std::unordered_map<std::uintptr_t, Object>;
    watched.clear();
    for (const auto& tree : ModuleTrees(moduleType).list(modules)) {
        const std::string rootClass = tree.front().module.className();
        for (const NamedModule& named : tree) {
            const std::uintptr_t address = named.module.address();
            if (watched.contains(address)) continue;
            watched[address] = named.module.weakReference(Object::callback(onModuleDeath, address));
            withLog([&](ThreadLog& log) {
                log.write(protocol::ModuleName{address, log.intern(named.module.className()),
                                               log.intern(rootClass)},
                          named.path);
            });
        }
    }
}

/// In older PyTorch (2.4, 2.8), a tensor that only C++ refers to keeps its Python object, which then merely
/// borrows it. Another thread can destroy such a tensor while we look. The flag is the object's first field;
/// later versions have an aligned pointer there, whose low byte is never 1.
bool ownsItsTensor(const Object& tensor) {
    constexpr std::size_t kFirstField = 16;
    return reinterpret_cast<const char*>(tensor.address())[kFirstField] != 1;
}

// `.grad` is left alone: zero_grad() gives up the GIL while that field still points to the dying gradient.
void sendCpuBaseline(const std::vector<Object>& tensors) {
    for (const Object& tensor : tensors) sendStorageOf(tensor);
    emit(Memory{.action = Memory::BaselineEnd});
}

void sendRoles(const std::vector<Object>& tensors, Memory::Action role) {
    for (const Object& tensor : tensors) {
        if (!tensor.attribute("is_cuda").isTrue() && !tensor.attribute("is_cpu").isTrue()) continue;
        const auto address =
            tensor.attribute("untyped_storage").call().attribute("data_ptr").call().integer();
        const auto device = tensor.attribute("get_device").call().integer();
        if (address && device)
            emit(Memory{.address = static_cast<std::uint64_t>(*address),
                        .device = static_cast<std::int16_t>(*device),
                        .action = role});
    }
}

/// As after loading safetensors, when the totals would otherwise look impossibly small.
void reportBorrowed(const std::vector<Object>& parameters) {
    std::unordered_map<std::int64_t, std::int64_t> sizes; // By address, since parameters may be tied.
    for (const Object& parameter : parameters) {
        const Object storage =
            parameter.attribute("is_cpu").isTrue() ? parameter.attribute("untyped_storage").call() : Object();
        if (storage && !storage.attribute("resizable").call().isTrue())
            sizes[parameter.attribute("data_ptr").call().integer().value_or(0)] =
                parameter.attribute("nbytes").integer().value_or(0);
    }
    std::int64_t bytes = 0;
    for (const auto& [address, size] : sizes) bytes += size;
    if (bytes >> 20 == 0) return;
    emit(protocol::Notice{protocol::Notice::CpuMemory},
         "CPU totals leave out " + std::to_string(bytes >> 20) +
             " MiB of parameters that are mapped from a file, shared or borrowed.");
}

void addStateOf(const Object& optimizer, const Object& tensorType, std::vector<Object>& tensors) {
    for (const auto& [parameter, state] : optimizer.instanceDict().item("state").dictItems()) {
        for (const auto& [name, value] : state.dictItems()) {
            if (value.hasExactType(tensorType)) tensors.push_back(value);
        }
    }
}

} // namespace

HeapWalk newWalk() {
    std::vector classes{Object::imported("torch.nn").attribute("Module"),
                        Object::imported("torch.optim").attribute("Optimizer"),
                        Object::imported("torch").attribute("Tensor")};
    std::erase_if(classes, [](const Object& type) { return !type; });
    return HeapWalk(std::move(classes));
}

void scan(HeapWalk& walk, bool forModuleNames, bool forCpuBaseline) {
    if (!forModuleNames && !forCpuBaseline) return;
    const Object moduleType = Object::imported("torch.nn").attribute("Module");
    const Object optimizerType = Object::imported("torch.optim").attribute("Optimizer");
    const Object tensorType = Object::imported("torch").attribute("Tensor");
    const Object parameterType = Object::imported("torch.nn").attribute("Parameter");
    std::vector<Object> modules;
    std::vector<Object> tensors, parameters, optimizerState;
    for (Object& object : walk.instances()) {
        // Exact types only: a subclass could run the job's code through __torch_function__.
        if (object.hasExactType(tensorType) || object.hasExactType(parameterType)) {
            if (!ownsItsTensor(object)) continue;
            if (object.hasExactType(parameterType)) parameters.push_back(object);
            if (forCpuBaseline && object.attribute("is_cpu").isTrue()) tensors.push_back(std::move(object));
        } else if (object.isInstanceOf(moduleType)) {
            modules.push_back(std::move(object));
        } else if (object.isInstanceOf(optimizerType)) {
            emit(protocol::Signal{protocol::Signal::HasOptimizer});
            if (forCpuBaseline) addStateOf(object, tensorType, optimizerState);
        }
    }
    if (forModuleNames) sendModuleNames(modules, moduleType);
    reportBorrowed(parameters);
    if (!forCpuBaseline) return;
    sendCpuBaseline(tensors);
    sendRoles(parameters, Memory::IsParameter);
    sendRoles(optimizerState, Memory::IsOptimizerState);
}

} // namespace vramscope::agent::heap_scan
