// `vramscope summary FOLDER` and `vramscope report FOLDER`.
#pragma once

#include "core/folder/folder.h"

namespace vramscope {

/// The files' descriptions must be runJson's.
std::string folderJson(const Folder& folder);
/// Each iteration's ranks and what stands out, and for the last its operators and kernels.
std::string ranksText(const Folder& folder, std::size_t topRows);
/// The same as one page.
std::string folderHtml(const Folder& folder);

} // namespace vramscope
