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

inline constexpr const char* kMemoryAdvice =
    "Close other programs, set VRAMSCOPE_MEMORY_MIB lower, or use a larger machine.";

/// Words any exception for the user, to whom "std::bad_alloc" means nothing.
inline std::string failureText(const std::exception& failure) {
    if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr)
        return std::string("There is not enough free memory. ") + kMemoryAdvice;
    const auto* system = dynamic_cast<const std::system_error*>(&failure);
    if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) // From std::thread.
        return "A thread could not be started. There is not enough free memory, or the limit on processes is "
               "reached.";
    return failure.what();
}

inline std::string describeErrno(int number) {
    return std::generic_category().message(number);
}

} // namespace vramscope
