// PyTorch's .pftrace holds what its JSON export does. It is spelled out as that, and goes through the same
// reader.
#include "core/formats/registry/importer.h"

#include <fmt/core.h>

#include "core/formats/io/unreadable.h"
#include "core/formats/perfetto/annotations.h"
#include "core/formats/perfetto/packets.h"
#include "core/formats/trace/processes.h"

namespace vramscope::perfetto {
namespace {

/// Gives up each piece of text once it is read.
class PiecesSource : public ByteSource {
public:
    explicit PiecesSource(std::deque<std::string> pieces) : pieces_(std::move(pieces)) {}

    std::size_t read(char* target, std::size_t size) override {
        std::size_t count = 0;
        while (count < size && !pieces_.empty()) {
            const std::size_t copied = pieces_.front().copy(target + count, size - count, offset_);
            count += copied;
            if ((offset_ += copied) < pieces_.front().size()) break;
            pieces_.pop_front();
            offset_ = 0;
        }
        return count;
    }

private:
    std::deque<std::string> pieces_;
    std::size_t offset_ = 0;
};

std::deque<std::string> chromeJsonOf(Content content, Unread& unread) {
    std::deque<std::string> pieces{R"({"traceEvents":[)"};
    std::int64_t spareThread = 0;
    for (auto& [id, track] : content.tracks) {
        const std::string place =
            fmt::format(R"("pid":{},"tid":{})", track.pid, track.isThread ? track.tid : --spareThread);
        pieces.push_back(fmt::format(R"({{"ph":"M","name":"thread_name",{},"args":{{"name":{}}}}},)", place,
                                     jsonString(track.name)));
        const std::vector<PairedSlice> slices = pairEdges(track.edges);
        for (const auto& [slice, start, end] : slices)
            pieces.push_back(fmt::format(R"({{"ph":"X",{},{},{}}},)", place, timeMembers(start, end - start),
                                         std::exchange(content.slices[slice], {})));
        unread.add("unpaired slice edge", "", std::ssize(track.edges) - 2 * std::ssize(slices));
    }
    for (std::string& event : content.gpuEvents) pieces.push_back(std::move(event += ','));
    pieces.push_back("{}]" + content.rootKeys + "}");
    return pieces;
}

std::unique_ptr<Draft> readPerfetto(Reading& reading) {
    Content content = readPackets(reading.input, reading.unread);
    if (!content.isPyTorchs && content.isCutShort && content.slices.empty())
        throw Unreadable("is a Perfetto trace that ends before its first event. Copy it again.");
    if (!content.isPyTorchs)
        throw ForeignFile("seems to be a Perfetto trace of a program other than PyTorch, such as rocprofv3");
    if (content.isCutShort) reading.repairs.add(json::Repair::CutShort);
    Input text(std::make_unique<PiecesSource>(chromeJsonOf(std::move(content), reading.unread)));
    return trace::readRanks(text, reading);
}

const RegisteredImporter kPerfettoImporter({
    .format = "pftrace",
    .plural = "PyTorch's .pftrace files",
    .suffixes = {".pftrace"},
    .traits = trace::kTraits,
    .sniff = [](std::string_view start) { return startsTrace(start) ? Claim::Certain : Claim::No; },
    .read = readPerfetto,
});

} // namespace
} // namespace vramscope::perfetto
