#include "capture/agent/python/thread_names.h"

#include "capture/agent/python/api.h"
#include "capture/agent/runtime/emitter.h"

namespace vramscope::agent {

void sendThreadNames() {
    // The properties `name` and `native_id` would run Python code, which a subclass may override.
    for (const auto& [key, thread] : python::Object::imported("threading").global("_active").dictItems()) {
        const python::Object fields = thread.instanceDict();
        if (const auto id = fields.item("_native_id").integer())
            emit(protocol::PythonThread{static_cast<std::uint32_t>(*id)}, fields.item("_name").text());
    }
}

} // namespace vramscope::agent
