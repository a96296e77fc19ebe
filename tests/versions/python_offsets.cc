// Compiles only if the agent's offsets are those of the Python whose headers it is given.
#define Py_BUILD_CORE 1
#include <Python.h>
#undef HAVE_STD_ATOMIC // C++20 has no <stdatomic.h>. The plain integers that replace it have the same layout.
#include <frameobject.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_frame.h>
#include <internal/pycore_interp_structs.h>
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include <internal/pycore_gc.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <structmember.h>

#include <algorithm>
#include <cstddef>

#include "capture/agent/python/object_layout.h"

using namespace vramscope::python_layout;

constexpr Layout kLayout = *std::find_if(kLayouts.begin(), kLayouts.end(), [](const Layout& layout) {
    return std::string_view(PY_VERSION).starts_with(layout.version);
});

#if PY_MINOR_VERSION == 10
static_assert(kLayout.threadFrame == offsetof(PyThreadState, frame) && kLayout.frameIndirection == kAbsent);
static_assert(kLayout.previous == offsetof(PyFrameObject, f_back));
static_assert(kLayout.instruction == offsetof(PyFrameObject, f_lasti) && kLayout.bytecode == kAbsent);
static_assert(kLayout.code == offsetof(PyFrameObject, f_code));
static_assert(kLayout.locals == offsetof(PyFrameObject, f_localsplus));
static_assert(kLayout.name == offsetof(PyCodeObject, co_name));
#else
static_assert(kLayout.previous == offsetof(_PyInterpreterFrame, previous));
static_assert(kLayout.locals == offsetof(_PyInterpreterFrame, localsplus));
static_assert(kLayout.name == offsetof(PyCodeObject, co_qualname));
static_assert(kLayout.bytecode == offsetof(PyCodeObject, co_code_adaptive));
#endif

#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
static_assert(kLayout.threadFrame == offsetof(PyThreadState, cframe));
static_assert(kLayout.frameIndirection == offsetof(_PyCFrame, current_frame));
static_assert(kLayout.instruction == offsetof(_PyInterpreterFrame, prev_instr));
static_assert(kLayout.code == offsetof(_PyInterpreterFrame, f_code));
#elif PY_MINOR_VERSION >= 13
static_assert(kLayout.threadFrame == offsetof(PyThreadState, current_frame) &&
              kLayout.frameIndirection == kAbsent);
static_assert(kLayout.instruction == offsetof(_PyInterpreterFrame, instr_ptr));
static_assert(kLayout.code == offsetof(_PyInterpreterFrame, f_executable));
#endif

#if PY_MINOR_VERSION >= 12
static_assert(kLayout.owner == offsetof(_PyInterpreterFrame, owner));
static_assert(kFirstInternalOwner == FRAME_OWNED_BY_FRAME_OBJECT + 1);
#else
static_assert(kLayout.owner == kAbsent);
#endif

#if PY_MINOR_VERSION >= 14
static_assert(kDictTag == offsetof(PyDictObject, _ma_watcher_tag) && !kLayout.dictsHaveVersions);
#else
static_assert(kDictTag == offsetof(PyDictObject, ma_version_tag) && kLayout.dictsHaveVersions);
#endif

static_assert(kLayout.filename == offsetof(PyCodeObject, co_filename));
static_assert(kLayout.lineTable == offsetof(PyCodeObject, co_linetable));
static_assert(kLayout.firstLine == offsetof(PyCodeObject, co_firstlineno));
static_assert(kLayout.asciiData == sizeof(PyASCIIObject) &&
              kLayout.compactData == sizeof(PyCompactUnicodeObject));
static_assert(kObjectType == offsetof(PyObject, ob_type) && kTypeName == offsetof(PyTypeObject, tp_name));
static_assert(kLength == offsetof(PyASCIIObject, length) && kLength == offsetof(PyVarObject, ob_size));
static_assert(kStringState == offsetof(PyASCIIObject, state) && Py_eval_input == 258);
static_assert(offsetof(CollectedObject, references) == sizeof(PyGC_Head) &&
              offsetof(CollectedObject, previous) == offsetof(PyGC_Head, _gc_prev));
static_assert(sizeof(Generation) == sizeof(gc_generation) &&
              offsetof(Generation, threshold) == offsetof(gc_generation, threshold));
static_assert(kIsBeingCollected == _PyGC_PREV_MASK_COLLECTING);

// What a census reads.
constexpr ObjectLayout kObjects =
    kObjectLayouts[std::find_if(kLayouts.begin(), kLayouts.end(),
                                [](const Layout& layout) {
                                    return std::string_view(PY_VERSION).starts_with(layout.version);
                                }) -
                   kLayouts.begin()];

#if PY_MINOR_VERSION == 10
static_assert(kObjects.frameGlobals == offsetof(PyFrameObject, f_globals));
static_assert(kObjects.localNames == offsetof(PyCodeObject, co_varnames) &&
              kObjects.localNames + 8 == offsetof(PyCodeObject, co_freevars) &&
              kObjects.localNames + 16 == offsetof(PyCodeObject, co_cellvars));
#else
static_assert(kObjects.frameGlobals == offsetof(_PyInterpreterFrame, f_globals));
static_assert(kObjects.localNames == offsetof(PyCodeObject, co_localsplusnames));
static_assert(kObjects.generatorFrame == offsetof(PyGenObject, gi_iframe) &&
              kObjects.generatorFrame == offsetof(PyCoroObject, cr_iframe) &&
              kObjects.generatorFrame == offsetof(PyAsyncGenObject, ag_iframe));
static_assert(kObjects.sharedKeys == offsetof(PyHeapTypeObject, ht_cached_keys));
static_assert(kFrameData == offsetof(PyFrameObject, f_frame) && kHasManagedDict == Py_TPFLAGS_MANAGED_DICT);
#endif
#if PY_MINOR_VERSION >= 13
static_assert(kHasInlineValues == Py_TPFLAGS_INLINE_VALUES);
#endif

static_assert(kObjects.stackSize == offsetof(PyCodeObject, co_stacksize));
static_assert(kExceptionArguments == offsetof(PyBaseExceptionObject, args) &&
              kObjects.traceback == offsetof(PyBaseExceptionObject, traceback) &&
              kObjects.traceback + 8 == offsetof(PyBaseExceptionObject, context) &&
              kObjects.traceback + 16 == offsetof(PyBaseExceptionObject, cause));
static_assert(kTypeSize == offsetof(PyTypeObject, tp_basicsize) &&
              kTypeFlags == offsetof(PyTypeObject, tp_flags) &&
              kTypeTraverse == offsetof(PyTypeObject, tp_traverse) &&
              kTypeMembers == offsetof(PyTypeObject, tp_members) &&
              kTypeGetters == offsetof(PyTypeObject, tp_getset) &&
              kTypeBase == offsetof(PyTypeObject, tp_base) && kTypeDict == offsetof(PyTypeObject, tp_dict) &&
              kTypeDictOffset == offsetof(PyTypeObject, tp_dictoffset));
static_assert(kListItems == offsetof(PyListObject, ob_item) && kThreadNext == offsetof(PyThreadState, next));
static_assert(kFunctionCode == offsetof(PyFunctionObject, func_code) &&
              kFunctionDefaults == offsetof(PyFunctionObject, func_defaults) &&
              kFunctionDefaults + 8 == offsetof(PyFunctionObject, func_kwdefaults) &&
              kFunctionClosure == offsetof(PyFunctionObject, func_closure));
static_assert(kIsHeapType == Py_TPFLAGS_HEAPTYPE && kIsCollected == Py_TPFLAGS_HAVE_GC &&
              kIsTuple == Py_TPFLAGS_TUPLE_SUBCLASS && kIsException == Py_TPFLAGS_BASE_EXC_SUBCLASS &&
              kIsType == Py_TPFLAGS_TYPE_SUBCLASS);
static_assert(sizeof(Member) == sizeof(PyMemberDef) &&
              offsetof(Member, offset) == offsetof(PyMemberDef, offset) && Member::kObject == T_OBJECT &&
              Member::kObjectOrError == T_OBJECT_EX);
static_assert(sizeof(Getter) == sizeof(PyGetSetDef) &&
              offsetof(Getter, closure) == offsetof(PyGetSetDef, closure));

// What the recorder reads from outside.
constexpr RuntimeLayout kRuntime = kRuntimeLayouts[PY_MINOR_VERSION - 10];
#if PY_MINOR_VERSION >= 13
static_assert(kRuntime.interpreters ==
                  offsetof(_PyRuntimeState, debug_offsets.runtime_state.interpreters_head) &&
              kRuntime.threads == offsetof(_PyRuntimeState, debug_offsets.interpreter_state.threads_head) &&
              kIsFreeThreaded == offsetof(_PyRuntimeState, debug_offsets.free_threaded));
#else
static_assert(kRuntime.interpreters == offsetof(_PyRuntimeState, interpreters.head));
#endif
#if PY_MINOR_VERSION == 10
static_assert(kRuntime.threads == offsetof(PyInterpreterState, tstate_head));
#else
static_assert(PY_MINOR_VERSION >= 13 || kRuntime.threads == offsetof(PyInterpreterState, threads.head));
static_assert(kRuntime.nativeThread == offsetof(PyThreadState, native_thread_id));
#endif
#if PY_MINOR_VERSION >= 12
static_assert(kRuntime.gil == offsetof(PyInterpreterState, ceval.gil));
#else
static_assert(kRuntime.gil == offsetof(_PyRuntimeState, ceval.gil));
#endif
static_assert(kRuntime.pthread == offsetof(PyThreadState, thread_id) &&
              kThreadInterpreter == offsetof(PyThreadState, interp) &&
              kBytesData == offsetof(PyBytesObject, ob_sval));
static_assert(kGilHolder == offsetof(_gil_runtime_state, last_holder) &&
              kGilIsLocked == offsetof(_gil_runtime_state, locked) &&
              kGilSwitches == offsetof(_gil_runtime_state, switch_number) &&
              kGilSize == sizeof(_gil_runtime_state));
