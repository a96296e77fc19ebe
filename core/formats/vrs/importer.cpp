#include "core/formats/registry/importer.h"
#include "core/formats/vrs/reader.h"

namespace vramscope::vrs {
namespace {

const RegisteredImporter kVrsImporter({
    .format = kNativeFormat,
    .plural = "its own .vrs files",
    .suffixes = {".vrs"},
    .sniff =
        [](std::string_view start) {
            // A file that ends inside the magic number is ours too, and is said to be cut short.
            const std::string_view magic(kMagic.data(), kMagic.size());
            return !start.empty() && magic.starts_with(start.substr(0, magic.size())) ? Claim::Certain
                                                                                      : Claim::No;
        },
    .read = [](Reading& reading) -> std::unique_ptr<Draft> {
        read(reading.input, reading.builder.store(), reading.plainPath);
        return nullptr;
    },
});

} // namespace

} // namespace vramscope::vrs
