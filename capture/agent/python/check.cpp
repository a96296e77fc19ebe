#include "capture/agent/python/check.h"

#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::python_check {
namespace {

using protocol::Notice;
using protocol::PackedNotice;
using python::Object;

// Shaped like Module._wrapped_call_impl. The call is on line 2, and made from line 3.
constexpr const char* kSource =
    "(lambda self, *args, **kwargs:\n"
    "    args[0](),\n"
    "lambda inner, callback: inner(inner, callback))";

struct Probe {
    python_frames::Expectation expected;
    bool matches = false;
};

void onCalled(std::uintptr_t address) {
    Probe& probe = *reinterpret_cast<Probe*>(address);
    probe.matches = python_frames::enableIfItSees(probe.expected);
}

/// Returns why the frames cannot be read, or nothing.
PackedNotice test() {
    if (python_frames::isEnabled()) return {};
    if (const PackedNotice problem = python_frames::whyUnsupported()) return problem;
    const python::CollectorPause pause;
    const Object functions = Object::evaluate(kSource, "<vramscope é>");
    const Object inner = functions.at(0);
    const Object outer = functions.at(1);
    const Object code = inner.attribute("__code__");
    Probe probe{{.code = code.address(),
                 .callersCode = outer.attribute("__code__").address(),
                 .filename = code.attribute("co_filename").address(),
                 .firstArgument = inner.address(),
                 .source = {"<vramscope é>", "<lambda>", 2}}};
    outer.call(inner, Object::callback(onCalled, reinterpret_cast<std::uintptr_t>(&probe)));
    return probe.matches ? PackedNotice() : PackedNotice("python_unknown_layout", python_frames::version());
}

} // namespace

void enableFrames() {
    if (const PackedNotice problem = test()) return notify(Notice::Stacks, problem);
    if (python_frames::isNewerThanKnown()) notify(Notice::Stacks, {"python_newer", python_frames::version()});
}

void reportUnusable() {
    if (const PackedNotice problem = python_frames::whyUnsupported()) notify(Notice::Stacks, problem);
}

} // namespace vramscope::agent::python_check
