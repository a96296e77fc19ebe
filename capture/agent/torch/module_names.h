// Names modules as named_modules() does, from the outermost module that contains them.
//
// A module that the host asks about is named at once, from the modules already known. Only a walk over the
// heap can find a container that is never called, so one becomes due if such a newcomer is in no known module
// and lives on. A loss that is made anew in each step causes none.
#pragma once

#include "capture/agent/torch/found_objects.h"
#include "capture/protocol/control.h"

namespace vramscope::agent::module_names {

/// Needs the GIL. False if the turn ended first.
bool send(const FoundObjects& found, bool withAllFound);

// Any thread may call these.
void askAbout(const protocol::ModuleAddresses& addresses);
bool hasQuestions();
std::optional<std::int64_t> walkDueAt();
/// Calls off the walk that is due, until there is another newcomer.
void postponeWalk();

} // namespace vramscope::agent::module_names
