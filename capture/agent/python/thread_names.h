#pragma once

namespace vramscope::agent {

/// Sends the name of each thread that the threading module knows. Needs the GIL.
void sendThreadNames();

} // namespace vramscope::agent
