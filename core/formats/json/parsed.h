#pragma once

#include <simdjson.h>

#include <new>

namespace vramscope::json {

/// False for malformed JSON. simdjson reports a lack of memory in the same way, which must not pass for a
/// damaged file.
inline bool isParsed(simdjson::error_code result) {
    if (result == simdjson::MEMALLOC) throw std::bad_alloc();
    return result == simdjson::SUCCESS;
}

} // namespace vramscope::json
