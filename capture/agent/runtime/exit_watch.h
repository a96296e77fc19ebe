// Ends a capture before exit() destroys the libraries that the agent calls.
#pragma once

namespace vramscope::agent::exit_watch {

void setHandler(void (*handler)(int status));
/// Exit handlers run newest first. So this puts ours before the teardown of all that has started so far.
void renew();
/// Whether the main thread is inside exit(), where a handler that is added now comes too late.
bool hasBegun();

} // namespace vramscope::agent::exit_watch
