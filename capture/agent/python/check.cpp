#include "capture/agent/python/check.h"

#include "capture/agent/python/api.h"
#include "capture/agent/python/frames.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent::python_check {
namespace {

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
std::string test() {
    if (python_frames::isEnabled()) return {};
    if (std::string problem = python_frames::whyUnsupported(); !problem.empty()) return problem;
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
    return probe.matches ? ""
                         : "this build of Python " + python_frames::version() +
                               " lays its frames out in an unknown way";
}

void report(const std::string& problem) {
    notify(protocol::Notice::Stacks, "No stacks or modules: " + problem + ".");
}

} // namespace

void enableFrames() {
    if (const std::string problem = test(); !problem.empty()) return report(problem);
    if (!python_frames::isNewerThanKnown()) return;
    notify(protocol::Notice::Stacks, "Python " + python_frames::version() +
                                         " is newer than this vramscope. Stacks passed their test, but two "
                                         "calls in a row of one outermost "
                                         "module may show as one.");
}

void reportUnusable() {
    if (const std::string problem = python_frames::whyUnsupported(); !problem.empty()) report(problem);
}

} // namespace vramscope::agent::python_check
