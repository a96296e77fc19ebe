// Keeps CUPTI's buffers as they came, for `vramscope selftest`, so that one run on a GPU can become test
// fixtures.
//
// In the folder that VRAMSCOPE_KEEP_CUPTI names, cupti-PID.bin has each buffer after its size in 8 bytes.
// Records point to their kernels' names, so cupti-PID.names has a line "ADDRESS NAME" for each.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace vramscope::agent {

class RawBuffers {
public:
    RawBuffers();
    void keep(std::uint8_t* buffer, std::size_t used);

private:
    std::string stem_; // Empty if nothing is kept.
    std::size_t bytesKept_ = 0;
    std::set<const char*> names_;
};

} // namespace vramscope::agent
