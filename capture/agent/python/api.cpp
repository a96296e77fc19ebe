#include "capture/agent/python/api.h"

#include <array>

#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent::python {
namespace {

struct MethodDef {
    const char* name;
    void* (*function)(void* self, void* arguments);
    int flags;
    const char* doc;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define VRAMSCOPE_PYTHON_FUNCTIONS(X)                           \
    X(int, Py_IsInitialized, ())                                \
    X(int, PyGILState_Ensure, ())                               \
    X(int, PyGILState_Check, ())                                \
    X(void, PyGILState_Release, (int))                          \
    X(void*, PyEval_SaveThread, ())                             \
    X(void, PyEval_RestoreThread, (void*))                      \
    X(int, PyGC_Enable, ())                                     \
    X(int, PyGC_Disable, ())                                    \
    X(void, Py_IncRef, (void*))                                 \
    X(void, Py_DecRef, (void*))                                 \
    X(void*, PyErr_Occurred, ())                                \
    X(void, PyErr_Clear, ())                                    \
    X(void*, Py_BuildValue, (const char*, ...))                 \
    X(void*, Py_CompileString, (const char*, const char*, int)) \
    X(void*, PyEval_EvalCode, (void*, void*, void*))            \
    X(int, PyArg_ParseTuple, (void*, const char*, ...))         \
    X(void*, PyImport_ImportModule, (const char*))              \
    X(void*, PyImport_GetModuleDict, ())                        \
    X(void*, PyCFunction_NewEx, (MethodDef*, void*, void*))     \
    X(void*, PyWeakref_NewRef, (void*, void*))                  \
    X(void*, PyObject_GetAttrString, (void*, const char*))      \
    X(void*, PyObject_GenericGetDict, (void*, void*))           \
    X(void*, PyObject_CallFunction, (void*, const char*, ...))  \
    X(int, PyObject_IsTrue, (void*))                            \
    X(int, PyType_IsSubtype, (void*, void*))                    \
    X(long, PyList_Size, (void*))                               \
    X(void*, PyList_GetItem, (void*, long))                     \
    X(void*, PyDict_GetItemString, (void*, const char*))        \
    X(int, PyDict_Next, (void*, long*, void**, void**))         \
    X(long long, PyLong_AsLongLong, (void*))                    \
    X(const char*, PyUnicode_AsUTF8, (void*))

struct Api {
#define VRAMSCOPE_DECLARE(result, name, parameters) result(*name) parameters;
    VRAMSCOPE_PYTHON_FUNCTIONS(VRAMSCOPE_DECLARE)
} api;
// NOLINTEND(bugprone-macro-parentheses)

bool bindAll() {
    bool complete = true;
#define VRAMSCOPE_BIND(result, name, parameters) complete &= bindGlobal(api.name, #name);
    VRAMSCOPE_PYTHON_FUNCTIONS(VRAMSCOPE_BIND)
    return complete;
}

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
    return isAvailable() && api.PyGILState_Check() != 0;
}

Gil::Gil() : state_(api.PyGILState_Ensure()) {}

Gil::~Gil() {
    api.PyGILState_Release(state_);
}

CollectorPause::CollectorPause() : wasOn_(api.PyGC_Disable() != 0) {}

CollectorPause::~CollectorPause() {
    if (wasOn_) api.PyGC_Enable();
}

WithoutGil::WithoutGil() : thread_(api.PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
    api.PyEval_RestoreThread(thread_);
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
    return borrow(api.PyImport_GetModuleDict()).item(module);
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
    return *this && argument ? own(api.PyObject_CallFunction(pointer_, "(O)", argument.pointer_)) : Object();
}

Object Object::call(const Object& first, const Object& second) const {
    return *this && first && second
               ? own(api.PyObject_CallFunction(pointer_, "(OO)", first.pointer_, second.pointer_))
               : Object();
}

Object Object::callWith(const char* format, int first, int second, int third) const {
    return *this ? own(api.PyObject_CallFunction(pointer_, format, first, second, third)) : Object();
}

std::size_t Object::listSize() const {
    const long size = *this ? api.PyList_Size(pointer_) : 0;
    return clearError() ? 0 : static_cast<std::size_t>(size);
}

Object Object::listItem(std::size_t index) const {
    return borrow(api.PyList_GetItem(pointer_, static_cast<long>(index)));
}

std::vector<Object> Object::itemsByType(const std::function<bool(const Object& type)>& isWanted) const {
    constexpr long kAhead = 16;
    std::array<std::pair<void*, bool>, 1024> known{};
    std::vector<Object> items;
    for (long i = 0, size = static_cast<long>(listSize()); i < size; ++i) {
        if (i + kAhead < size) __builtin_prefetch(api.PyList_GetItem(pointer_, i + kAhead));
        void* item = api.PyList_GetItem(pointer_, i);
        auto& [type, wanted] = known[reinterpret_cast<std::uintptr_t>(typeOf(item)) / 16 % known.size()];
        if (std::exchange(type, typeOf(item)) != typeOf(item)) wanted = isWanted(borrow(type));
        if (wanted) items.push_back(borrow(item));
    }
    return items;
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

bool Object::isSubclassOf(const Object& type) const {
    return *this && type && api.PyType_IsSubtype(pointer_, type.pointer_) != 0;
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
