#include "core/formats/save.h"

#include "core/formats/snapshot/export.h"
#include "core/formats/trace/export.h"
#include "core/formats/vrs/writer.h"

namespace vramscope {

std::optional<SaveFormat> saveFormatOf(std::string_view path) {
    if (path.ends_with(".vrs")) return SaveFormat::Native;
    if (path.ends_with(".gz")) path.remove_suffix(3);
    if (path.ends_with(".json")) return SaveFormat::ChromeTrace;
    if (path.ends_with(".pickle") || path.ends_with(".pkl")) return SaveFormat::Snapshot;
    return std::nullopt;
}

std::vector<std::string> saveAs(SaveFormat format, const Recording& recording, const std::string& path,
                                Progress& progress) {
    progress.begin("Writing", recording.eventCount());
    if (format == SaveFormat::Snapshot) return snapshot::save(recording, path, progress);
    if (format == SaveFormat::Native) {
        vrs::save(recording, path, &progress);
        return {};
    }
    trace::save(recording, path, progress);
    if (recording.metadata.processes.size() > 1)
        return {"A trace has no place for ranks, so each later rank's GPUs get numbers that are 16 higher."};
    if (recording.metadata.hasTime) return {};
    return {"The recording has no times, so the trace gives each event one microsecond."};
}

} // namespace vramscope
