// The part of Python's C API that the agent uses, found at run time. All of it needs the GIL.
// A failed call gives an empty Object and leaves no Python error behind, so calls can be chained.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace vramscope::agent::python {

/// Whether there is a running interpreter with the API we need. Needs no GIL.
bool isAvailable();
bool holdsGil();
/// Whether the interpreter is past its exit handlers. Needs no GIL.
bool isFinalizing();
/// Whether the calling thread has a Python frame.
bool isCalledFromPython();

/// The first in the interpreter's list.
std::uintptr_t firstThreadState();
/// Steps through a dict from position 0, and takes no references. False after the last entry.
bool nextEntry(std::uintptr_t dict, long& position, std::uintptr_t& key, std::uintptr_t& value);

/// For a thread that Python does not know.
class Gil {
public:
    Gil();
    ~Gil();
    Gil(const Gil&) = delete;
    Gil& operator=(const Gil&) = delete;

private:
    void* thread_ = nullptr;
};

/// Holds off the cycle collector, whose finalizers would run the job's code on our thread.
class CollectorPause {
public:
    CollectorPause();
    ~CollectorPause();
    CollectorPause(const CollectorPause&) = delete;
    CollectorPause& operator=(const CollectorPause&) = delete;

private:
    bool wasOn_;
};

/// Releases the GIL that the calling thread holds. A CollectorPause does not last meanwhile.
class WithoutGil {
public:
    /// The nanoseconds that the calling thread has spent in these so far.
    static std::int64_t timeSoFar();

    WithoutGil();
    ~WithoutGil();
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;

private:
    void* thread_;
};

class Object {
public:
    Object() = default;
    Object(const Object& other);
    Object(Object&& other) noexcept : pointer_(std::exchange(other.pointer_, nullptr)) {}
    Object& operator=(Object other) noexcept;
    ~Object();

    static Object import(const char* module);
    /// A module that the job has imported. Never imports it.
    static Object imported(const char* module);
    static Object importedModules();
    /// Takes over a new reference, or clears the error that a null stands for.
    static Object own(void* pointer);
    static Object emptyList();
    /// There must be a live object there.
    static Object atAddress(std::uintptr_t address) { return borrow(reinterpret_cast<void*>(address)); }
    /// An expression, with no globals.
    static Object evaluate(const char* source, const char* filename);
    /// A Python callable that ignores its arguments and calls `function(value)`.
    static Object callback(void (*function)(std::uintptr_t), std::uintptr_t value);
    /// One that calls `function` with the tuple of its arguments.
    static Object callback(void (*function)(const Object&));
    static Object ofInteger(int value);
    static Object callingWhenFreed(void (*function)());

    explicit operator bool() const { return pointer_ != nullptr; }
    std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(pointer_); }

    Object attribute(const char* name) const;
    Object item(const char* key) const;
    Object at(int index) const { return attribute("__getitem__").callWith("(i)", index); }
    /// The instance's __dict__, bypassing any __getattribute__ of the job's.
    Object instanceDict() const;
    /// Of a module, bypassing its __getattr__, which may import or warn.
    Object global(const char* name) const { return instanceDict().item(name); }
    Object type() const;
    /// Of a type: itself and its bases, in the order of resolution.
    std::vector<std::uintptr_t> ancestors() const;
    Object weakReference(const Object& onDeath) const;
    Object call() const;
    Object call(const Object& argument) const;
    Object call(const Object& first, const Object& second) const;
    /// `format` is as for Py_BuildValue, with up to three int arguments.
    Object callWith(const char* format, int first = 0, int second = 0, int third = 0) const;
    /// Only for a function that keeps the GIL.
    Object callWithKeyword(const char* keyword, const Object& value) const;

    Object tupleItem(long index) const;
    std::size_t listSize() const;
    Object listItem(std::size_t index) const;
    std::vector<std::pair<Object, Object>> dictItems() const;

    bool isInstanceOf(const Object& type) const;
    bool hasExactType(const Object& type) const;
    bool isTrue() const;
    std::optional<std::int64_t> integer() const;
    std::string text() const;
    std::string className() const;

private:
    static Object borrow(void* pointer);

    void* pointer_ = nullptr;
};

} // namespace vramscope::agent::python
