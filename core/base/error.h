#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace vramscope {

/// A failure to show to the user. The text names the file or process, the cause, and what to do.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Words any exception for the user, to whom "std::bad_alloc" means nothing.
inline std::string failureText(const std::exception& failure) {
    if (dynamic_cast<const std::bad_alloc*>(&failure) == nullptr) return failure.what();
    return "There is not enough free memory. Close other programs, set VRAMSCOPE_MEMORY_MIB lower, or use a "
           "larger machine.";
}

inline std::string describeErrno(int number) {
    return std::generic_category().message(number);
}

} // namespace vramscope
