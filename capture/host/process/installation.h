// Where vramscope's other parts are, relative to the running program. Each throws Error if its part is
// missing.
#pragma once

#include <string>

namespace vramscope::installation {

std::string agentLibrary();
std::string injectorProgram();
std::string windowProgram();
std::string runningProgram();
/// A folder that Python can run.
std::string selftestDriver();
/// Does not check that the file exists, since whoever opens it says if it is missing.
std::string sampleRecording();

} // namespace vramscope::installation
