#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.h"

namespace vramscope::injector {

class NotPermitted : public Error {
public:
    using Error::Error;
};

/// Where things are in the target's memory. Read before anything is stopped.
class TargetImage {
public:
    explicit TargetImage(pid_t pid);

    /// A function of the target's own glibc. Throws Error if it has none.
    std::uint64_t libcFunction(const std::string& name) const;
    /// Whether code at this address may be holding a lock that starting a thread needs.
    bool mayHoldLocks(std::uint64_t address) const;

private:
    struct Mapping {
        std::uint64_t start, end, offset;
        std::string path;
        std::string_view fileName() const { return std::string_view(path).substr(path.rfind('/') + 1); }
    };

    std::string process_;
    std::vector<Mapping> mappings_;
};

} // namespace vramscope::injector
