#include "capture/agent/python/api.h"

#include <unistd.h>

#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/fork_guard.h"
#include "capture/agent/runtime/library.h"
#include "capture/protocol/python_layout.h"
#include "capture/protocol/records.h"

namespace vramscope::agent::python {
namespace {

struct MethodDef {
    const char* name;
    void* (*function)(void* self, void* arguments);
    int flags;
    const char* doc;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define VRAMSCOPE_PYTHON_FUNCTIONS(X)                              \
    X(int, Py_IsInitialized, ())                                   \
    X(void*, PyInterpreterState_Main, ())                          \
    X(void*, PyInterpreterState_ThreadHead, (void*))               \
    X(void*, PyThreadState_New, (void*))                           \
    X(void, PyThreadState_Clear, (void*))                          \
    X(void, PyThreadState_DeleteCurrent, ())                       \
    X(void*, PyGILState_GetThisThreadState, ())                    \
    X(void*, PyObject_Call, (void*, void*, void*))                 \
    X(void*, PyEval_SaveThread, ())                                \
    X(void, PyEval_RestoreThread, (void*))                         \
    X(void*, PyEval_GetFrame, ())                                  \
    X(void*, PyCapsule_New, (void*, const char*, void (*)(void*))) \
    X(void*, PyCapsule_GetPointer, (void*, const char*))           \
    X(int, PyGC_Enable, ())                                        \
    X(int, PyGC_Disable, ())                                       \
    X(void, Py_IncRef, (void*))                                    \
    X(void, Py_DecRef, (void*))                                    \
    X(void*, PyErr_Occurred, ())                                   \
    X(void, PyErr_Clear, ())                                       \
    X(void*, Py_BuildValue, (const char*, ...))                    \
    X(void*, Py_CompileString, (const char*, const char*, int))    \
    X(void*, PyEval_EvalCode, (void*, void*, void*))               \
    X(int, PyArg_ParseTuple, (void*, const char*, ...))            \
    X(void*, PyImport_ImportModule, (const char*))                 \
    X(void*, PyImport_GetModuleDict, ())                           \
    X(void*, PyCFunction_NewEx, (MethodDef*, void*, void*))        \
    X(void*, PyWeakref_NewRef, (void*, void*))                     \
    X(void*, PyObject_GetAttrString, (void*, const char*))         \
    X(void*, PyObject_GenericGetDict, (void*, void*))              \
    X(void*, PyObject_CallFunction, (void*, const char*, ...))     \
    X(int, PyObject_IsTrue, (void*))                               \
    X(int, PyType_IsSubtype, (void*, void*))                       \
    X(long, PyTuple_Size, (void*))                                 \
    X(void*, PyTuple_GetItem, (void*, long))                       \
    X(long, PyList_Size, (void*))                                  \
    X(void*, PyList_GetItem, (void*, long))                        \
    X(void*, PyDict_GetItemString, (void*, const char*))           \
    X(int, PyDict_Next, (void*, long*, void**, void**))            \
    X(long long, PyLong_AsLongLong, (void*))                       \
    X(const char*, PyUnicode_AsUTF8, (void*))

struct Api {
#define VRAMSCOPE_DECLARE(result, name, parameters) result(*name) parameters;
    VRAMSCOPE_PYTHON_FUNCTIONS(VRAMSCOPE_DECLARE)
} api;
// NOLINTEND(bugprone-macro-parentheses)

void* (*runningThread)() = nullptr;

bool bindAll() {
    bool complete = bindGlobal(runningThread, "PyThreadState_GetUnchecked") ||
                    bindGlobal(runningThread, "_PyThreadState_UncheckedGet");
#define VRAMSCOPE_BIND(result, name, parameters) complete &= bindGlobal(api.name, #name);
    VRAMSCOPE_PYTHON_FUNCTIONS(VRAMSCOPE_BIND)
    return complete;
}

/// A finalising interpreter ends any thread that asks for the GIL, by unwinding its stack. That would abort
/// the job in one of our destructors, so such a thread sleeps instead, as it does from Python 3.14 on.
template <class Call>
[[gnu::noinline]] void takingGil(const Call& call) {
    struct Guard {
        ~Guard() {
            while (!hasReturned) pause();
        }
        volatile bool hasReturned = false;
    } guard;
    call();
    guard.hasReturned = true;
}

/// Python code may give up the GIL and take it again.
template <class... Arguments>
void* callFunction(void* function, const char* format, Arguments... arguments) {
    void* result = nullptr;
    takingGil([&] { result = api.PyObject_CallFunction(function, format, arguments...); });
    return result;
}

/// Whether this thread has turned the collector off, and must turn it on again.
thread_local bool pausesCollector = false;
thread_local std::int64_t timeWithoutGil = 0;

void* typeOf(void* object) {
    return static_cast<void**>(object)[1];
}

bool clearError() {
    const bool failed = api.PyErr_Occurred() != nullptr;
    if (failed) api.PyErr_Clear();
    return failed;
}

void* runCallback(void* self, void*) {
    void (*function)(std::uintptr_t) = nullptr;
    std::uintptr_t value = 0;
    if (api.PyArg_ParseTuple(self, "KK", &function, &value) == 0) return nullptr;
    function(value);
    return api.Py_BuildValue("");
}

} // namespace

bool isAvailable() {
    // Free-threaded builds lay objects out differently, and have no GIL to keep them still.
    static const bool usable = globalSymbol("_Py_DecRefShared") == nullptr && bindAll();
    return usable && api.Py_IsInitialized() != 0;
}

bool holdsGil() {
    // PyGILState_Check() says yes to every thread once the job has made a second interpreter.
    if (!isAvailable()) return false;
    void* running = runningThread();
    return running != nullptr && running == api.PyGILState_GetThisThreadState();
}

bool isFinalizing() {
    int (*ask)() = nullptr;
    return (bindGlobal(ask, "Py_IsFinalizing") || bindGlobal(ask, "_Py_IsFinalizing")) && ask() != 0;
}

bool isCalledFromPython() {
    return api.PyEval_GetFrame() != nullptr;
}

std::uintptr_t firstThreadState() {
    return reinterpret_cast<std::uintptr_t>(api.PyInterpreterState_ThreadHead(api.PyInterpreterState_Main()));
}

bool nextEntry(std::uintptr_t dict, long& position, std::uintptr_t& key, std::uintptr_t& value) {
    void* foundKey = nullptr;
    void* foundValue = nullptr;
    const bool hasOne =
        api.PyDict_Next(reinterpret_cast<void*>(dict), &position, &foundKey, &foundValue) != 0;
    key = reinterpret_cast<std::uintptr_t>(foundKey);
    value = reinterpret_cast<std::uintptr_t>(foundValue);
    return hasOne;
}

Gil::Gil() {
    // Making a thread's state takes a lock without the GIL. Before 3.12, a forked child uses that lock before
    // it has renewed it. From 3.13 on, the forking thread holds it, so we must not make fork() wait for us.
    const std::string version = python_frames::version();
    std::unique_lock lock(forkGuard(), std::defer_lock);
    if (version.starts_with("3.10.") || version.starts_with("3.11.")) lock.lock();
    void* thread = api.PyThreadState_New(api.PyInterpreterState_Main());
    if (lock) lock.unlock();
    if (thread == nullptr) throw std::bad_alloc();
    thread_ = thread;
    takingGil([thread] { api.PyEval_RestoreThread(thread); });
}

Gil::~Gil() {
    api.PyThreadState_Clear(thread_);
    api.PyThreadState_DeleteCurrent();
}

CollectorPause::CollectorPause() : wasOn_(api.PyGC_Disable() != 0) {
    pausesCollector |= wasOn_;
}

CollectorPause::~CollectorPause() {
    if (wasOn_ && std::exchange(pausesCollector, false)) api.PyGC_Enable();
}

std::int64_t WithoutGil::timeSoFar() {
    return timeWithoutGil;
}

WithoutGil::WithoutGil() {
    timeWithoutGil -= protocol::now();
    if (pausesCollector) api.PyGC_Enable();
    thread_ = api.PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
    takingGil([this] { api.PyEval_RestoreThread(thread_); });
    timeWithoutGil += protocol::now();
    if (pausesCollector)
        pausesCollector = api.PyGC_Disable() != 0; // The job may have turned it off meanwhile.
}

Object Object::own(void* pointer) {
    if (pointer == nullptr) clearError();
    Object object;
    object.pointer_ = pointer;
    return object;
}

Object Object::borrow(void* pointer) {
    api.Py_IncRef(pointer);
    return own(pointer);
}

Object::Object(const Object& other) : pointer_(other.pointer_) {
    api.Py_IncRef(pointer_);
}

Object& Object::operator=(Object other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
}

Object::~Object() {
    if (pointer_ != nullptr) api.Py_DecRef(pointer_);
}

Object Object::import(const char* module) {
    Object object = imported(module);
    return object ? object : own(api.PyImport_ImportModule(module));
}

Object Object::imported(const char* module) {
    return importedModules().item(module);
}

Object Object::importedModules() {
    return borrow(api.PyImport_GetModuleDict());
}

Object Object::emptyList() {
    return own(api.Py_BuildValue("[]"));
}

Object Object::evaluate(const char* source, const char* filename) {
    constexpr int kExpression = 258; // Py_eval_input
    const Object code = own(api.Py_CompileString(source, filename, kExpression));
    const Object globals = own(api.Py_BuildValue("{}"));
    return code && globals ? own(api.PyEval_EvalCode(code.pointer_, globals.pointer_, globals.pointer_))
                           : Object();
}

Object Object::callback(void (*function)(std::uintptr_t), std::uintptr_t value) {
    constexpr int kTakesAnyArguments = 1; // METH_VARARGS
    static MethodDef definition{"vramscope_callback", runCallback, kTakesAnyArguments, nullptr};
    const Object self = own(api.Py_BuildValue("(KK)", function, value));
    return self ? own(api.PyCFunction_NewEx(&definition, self.pointer_, nullptr)) : Object();
}

Object Object::callback(void (*function)(const Object&)) {
    constexpr int kTakesAnyArguments = 1; // METH_VARARGS
    const auto run = [](void* self, void* arguments) {
        const auto target = reinterpret_cast<void (*)(const Object&)>(api.PyLong_AsLongLong(self));
        withoutThrowing([&] { target(borrow(arguments)); });
        return api.Py_BuildValue("");
    };
    static MethodDef definition{"vramscope_callback", run, kTakesAnyArguments, nullptr};
    const Object self = own(api.Py_BuildValue("K", function));
    return self ? own(api.PyCFunction_NewEx(&definition, self.pointer_, nullptr)) : Object();
}

Object Object::ofInteger(int value) {
    return own(api.Py_BuildValue("i", value));
}

Object Object::callingWhenFreed(void (*function)()) {
    const auto onFreed = [](void* capsule) {
        reinterpret_cast<void (*)()>(api.PyCapsule_GetPointer(capsule, nullptr))();
    };
    return own(api.PyCapsule_New(reinterpret_cast<void*>(function), nullptr, onFreed));
}

Object Object::attribute(const char* name) const {
    return *this ? own(api.PyObject_GetAttrString(pointer_, name)) : Object();
}

Object Object::item(const char* key) const {
    return *this ? borrow(api.PyDict_GetItemString(pointer_, key)) : Object();
}

Object Object::instanceDict() const {
    return *this ? own(api.PyObject_GenericGetDict(pointer_, nullptr)) : Object();
}

Object Object::weakReference(const Object& onDeath) const {
    return *this && onDeath ? own(api.PyWeakref_NewRef(pointer_, onDeath.pointer_)) : Object();
}

Object Object::call() const {
    return callWith("()");
}

Object Object::call(const Object& argument) const {
    return *this && argument ? own(callFunction(pointer_, "(O)", argument.pointer_)) : Object();
}

Object Object::call(const Object& first, const Object& second) const {
    return *this && first && second ? own(callFunction(pointer_, "(OO)", first.pointer_, second.pointer_))
                                    : Object();
}

Object Object::callWith(const char* format, int first, int second, int third) const {
    return *this ? own(callFunction(pointer_, format, first, second, third)) : Object();
}

Object Object::callWithKeyword(const char* keyword, const Object& value) const {
    if (!*this || !value) return {};
    const Object none = own(api.Py_BuildValue("()"));
    const Object keywords = own(api.Py_BuildValue("{sO}", keyword, value.pointer_));
    return none && keywords ? own(api.PyObject_Call(pointer_, none.pointer_, keywords.pointer_)) : Object();
}

Object Object::type() const {
    return *this ? borrow(typeOf(pointer_)) : Object();
}

std::vector<std::uintptr_t> Object::ancestors() const {
    void* tuple = *reinterpret_cast<void**>(address() + python_layout::kTypeAncestors);
    std::vector<std::uintptr_t> types;
    for (long i = 0; tuple != nullptr && i < api.PyTuple_Size(tuple); ++i)
        types.push_back(reinterpret_cast<std::uintptr_t>(api.PyTuple_GetItem(tuple, i)));
    return types;
}

Object Object::tupleItem(long index) const {
    void* item = *this ? api.PyTuple_GetItem(pointer_, index) : nullptr;
    return clearError() ? Object() : borrow(item);
}

std::size_t Object::listSize() const {
    const long size = *this ? api.PyList_Size(pointer_) : 0;
    return clearError() ? 0 : static_cast<std::size_t>(size);
}

Object Object::listItem(std::size_t index) const {
    return borrow(api.PyList_GetItem(pointer_, static_cast<long>(index)));
}

std::vector<std::pair<Object, Object>> Object::dictItems() const {
    std::vector<std::pair<Object, Object>> items;
    long position = 0;
    void* key = nullptr;
    void* value = nullptr;
    while (*this && api.PyDict_Next(pointer_, &position, &key, &value) != 0) {
        items.emplace_back(borrow(key), borrow(value));
    }
    return items;
}

bool Object::isInstanceOf(const Object& type) const {
    return *this && type && api.PyType_IsSubtype(typeOf(pointer_), type.pointer_) != 0;
}

bool Object::hasExactType(const Object& type) const {
    return *this && typeOf(pointer_) == type.pointer_;
}

bool Object::isTrue() const {
    const bool result = *this && api.PyObject_IsTrue(pointer_) == 1;
    return !clearError() && result;
}

std::optional<std::int64_t> Object::integer() const {
    if (!*this) return std::nullopt;
    const std::int64_t value = api.PyLong_AsLongLong(pointer_);
    return clearError() ? std::nullopt : std::optional(value);
}

std::string Object::text() const {
    const char* utf8 = *this ? api.PyUnicode_AsUTF8(pointer_) : nullptr;
    clearError();
    return utf8 != nullptr ? utf8 : "";
}

std::string Object::className() const {
    return *this ? std::string(python_frames::classNameOf(pointer_)) : "";
}

} // namespace vramscope::agent::python
