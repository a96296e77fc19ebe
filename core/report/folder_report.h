// `vramscope summary FOLDER`.
#pragma once

#include "core/report/folder.h"

namespace vramscope {

/// The files' descriptions must be runJson's.
std::string folderJson(const Folder& folder);
/// Each iteration's ranks and what stands out, and for the last its operators.
std::string ranksText(const Folder& folder, std::size_t topRows);

} // namespace vramscope
