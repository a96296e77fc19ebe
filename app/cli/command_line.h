#pragma once

#include <string>

namespace vramscope::cli {

/// Parses the arguments, and runs their command. Returns the exit status, or throws Error for status 1.
int run(int argc, char** argv, const std::string& version);

} // namespace vramscope::cli
