#include "core/analysis/query/names.h"

namespace vramscope {

std::string moduleName(const Recording& recording, ModuleId module) {
    const Module& row = recording.modules[module.index()];
    const std::string_view path = recording.text(row.path);
    return std::string(path.empty() ? recording.text(row.className) : path);
}

std::string sliceName(const Recording& recording, SliceId slice) {
    const Slice& row = recording.slices[slice];
    return row.isModule() ? moduleName(recording, row.module) : std::string(recording.text(row.name));
}

} // namespace vramscope
