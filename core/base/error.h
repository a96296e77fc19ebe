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

inline std::string describeErrno(int number) {
    return std::generic_category().message(number);
}

} // namespace vramscope
