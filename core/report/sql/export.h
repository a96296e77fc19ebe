// A recording as an SQLite database, written from the tables' schemas. docs/sqlite.md describes it.
#pragma once

#include "core/base/progress.h"
#include "core/store/recording.h"

namespace vramscope::sql {

/// Replaces the file whole or not at all. Throws Error and Cancelled.
void save(const Recording& recording, const std::string& path, Progress& progress);

} // namespace vramscope::sql
