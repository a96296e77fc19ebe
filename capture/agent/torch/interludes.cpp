#include "capture/agent/torch/interludes.h"

#include <array>

#include "capture/agent/python/api.h"
#include "capture/agent/python/places.h"
#include "capture/agent/runtime/emitter.h"
#include "capture/agent/runtime/library.h"

namespace vramscope::agent::interludes {
namespace {

using protocol::Interlude;
using python::Object;

/// A job has hundreds of shorter collections a second, which cost it little.
constexpr std::int64_t kShortestPause = 1'000'000;
/// PyTorchStreamWriter::writeRecord, with each ABI of std::string.
constexpr std::array kWriteRecord{
    "_ZN6caffe29serialize19PyTorchStreamWriter11writeRecordERKNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEEPKvmb",
    "_ZN6caffe29serialize19PyTorchStreamWriter11writeRecordERKSsPKvmb"};

void (*writeRecord)(void* writer, const void* name, const void* data, std::size_t size,
                    bool compresses) = nullptr;
// The GIL guards these.
struct Hook {
    Object callbacks, own; // The collector's list, and our entry.
};
const Hook* hook = nullptr; // It is never freed, because that would need the GIL.
std::int64_t collectingSince = 0;

void report(Interlude::What what, std::int64_t since) {
    withEventLog([=](ThreadLog& log) {
        if (log.takesStacks()) log.write(Interlude{since, Places::stackOf(log), what});
    });
}

void onWriteRecord(void* writer, const void* name, const void* data, std::size_t size, bool compresses) {
    report(Interlude::Saving, 0);
    writeRecord(writer, name, data, size, compresses);
    report(Interlude::Saving, 0);
}

bool isOurs(std::size_t index) {
    return hook->callbacks.listItem(index).address() == hook->own.address();
}

void onCollector(const Object& arguments) {
    const std::int64_t now = protocol::now();
    const bool starts = arguments.tupleItem(0).text() == "start";
    const std::int64_t since = std::exchange(collectingSince, starts ? now : 0);
    if (starts) return;
    if (since != 0 && now - since >= kShortestPause) report(Interlude::Collection, since);
    // A job may take back its own callback with pop(), so ours moves to the front. Python goes through the
    // list by index, which makes the last one's turn the only safe moment.
    if (const std::size_t count = hook->callbacks.listSize(); count > 1 && isOurs(count - 1))
        hook->callbacks.attribute("insert").call(Object::ofInteger(0),
                                                 hook->callbacks.attribute("pop").call());
}

} // namespace

bool watchSaves() {
    if (writeRecord != nullptr) return true;
    const auto bindings = Library::find("libtorch_python.so");
    const auto torchCpu = Library::find("libtorch_cpu.so");
    if (!bindings || !torchCpu) return false;
    for (const char* name : kWriteRecord) {
        if (writeRecord == nullptr && torchCpu->bind(writeRecord, name))
            bindings->redirect(name, reinterpret_cast<void*>(onWriteRecord));
    }
    return true;
}

void watchCollector() {
    if (hook == nullptr)
        hook = new Hook{Object::imported("gc").global("callbacks"), Object::callback(onCollector)};
    for (std::size_t i = 0; i < hook->callbacks.listSize(); ++i) {
        if (isOurs(i)) return;
    }
    hook->callbacks.attribute("append").call(hook->own);
}

void leaveCollector() {
    // Another thread may be in a callback of the job's, and would then miss the next. So beside those, ours
    // stays.
    if (hook != nullptr && hook->callbacks.listSize() == 1 && isOurs(0))
        hook->callbacks.attribute("pop").call();
}

} // namespace vramscope::agent::interludes
