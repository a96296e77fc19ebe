#include "core/formats/registry/importer.h"
#include "core/formats/io/read_ahead.h"
#include "core/formats/io/unreadable.h"
#include "core/formats/snapshot/decoder.h"
#include "core/formats/snapshot/import.h"

namespace vramscope::snapshot {
namespace {

std::unique_ptr<Draft> readSnapshot(Input& input, Reading& reading) {
    Decoder decoder(reading.builder.symbols(), reading.unread);
    const pickle::Value root = pickle::parse(input, decoder.document(), decoder);
    if (decoder.isSnapshot(root))
        return std::make_unique<DraftOf<Snapshot>>(decoder.finish(root, input.position()));
    const pickle::Document& document = decoder.document();
    const bool isCheckpoint = document.at(root, "state_dict") || document.at(root, "model_state_dict");
    throw ForeignFile(isCheckpoint ? "seems to be a model checkpoint"
                                   : "seems to be a pickle of other data, with no \"segments\"");
}

const RegisteredImporter kSnapshotImporter({
    .format = "snapshot",
    .plural = "PyTorch's memory snapshots",
    .suffixes = {".pickle", ".pkl", ".html"},
    .traits = {.part = SourceTraits::Part::AllocatorHistory, .listsAllPools = true},
    // Its keys may come late, so it takes any pickle that no other format claims.
    .sniff = [](std::string_view start) { return pickle::startsPickle(start) ? Claim::Likely : Claim::No; },
    .read =
        [](Reading& reading) {
            constexpr std::uint64_t kFewestToReadAhead = 16 << 20;
            if (!reading.isPacked && reading.input.remaining() < kFewestToReadAhead)
                return readSnapshot(reading.input, reading);
            Input ahead(readAheadSource(reading.input), reading.input);
            auto draft = readSnapshot(ahead, reading);
            reading.unread.addTrailingBytes(ahead.skipRest());
            return draft;
        },
});

} // namespace

} // namespace vramscope::snapshot
