#pragma once

#include "core/folder/folder.h"
#include "core/present/findings/verdict.h"
#include "core/present/words/threads.h"

namespace vramscope {

struct FolderHang {
    Verdict verdict;
    std::vector<ThreadGroup> threads;
};

/// One for each job of the folder that hangs.
std::vector<FolderHang> hangsIn(const Folder& folder);
/// Their messages, each followed by a space.
std::string describeHangs(const Folder& folder);

} // namespace vramscope
