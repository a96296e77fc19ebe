#pragma once

namespace vramscope {

struct OpenOptions {
    /// Keeps a trace's unknown metadata, which can hold the job's secrets.
    bool keepsUserMetadata = false;
    /// Searches text of any other kind for PyTorch's messages.
    bool readsLogs = true;
};

} // namespace vramscope
