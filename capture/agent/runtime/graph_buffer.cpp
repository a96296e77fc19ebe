#include "capture/agent/runtime/graph_buffer.h"

#include <unistd.h>

namespace vramscope::agent {

std::uint32_t GraphBuffer::addText(std::string_view text) {
    constexpr std::size_t kLongest = 1024;
    text = text.substr(0, std::min(text.find('\0'), kLongest));
    const std::size_t offset = text_.size();
    if (offset + text.size() >= protocol::heap::kMostValue) return 0;
    text_.append(text);
    text_.push('\0');
    return allowance.isSpent ? 0 : static_cast<std::uint32_t>(offset);
}

std::uint64_t GraphBuffer::send(ThreadLog& log, const std::function<bool()>& mustStop) const {
    using protocol::heap::Section;
    constexpr std::size_t kRingOneIn = 8; // The rest stays free for the job's events.
    const std::array<std::span<const std::byte>, Section::SectionCount> sections{
        std::as_bytes(nodes_.items()),   std::as_bytes(edges_.items()),    std::as_bytes(text_.items()),
        std::as_bytes(tensors_.items()), std::as_bytes(storages_.items()), std::as_bytes(bounds_.items())};
    const protocol::RingWriter& ring = log.channel().ring;
    std::uint64_t total = 0;
    for (std::uint32_t section = 0; section < sections.size(); ++section) {
        std::string_view rest(reinterpret_cast<const char*>(sections[section].data()),
                              sections[section].size());
        total += rest.size();
        while (!rest.empty()) {
            if (mustStop()) return 0;
            if (ring.bytesWaiting() > ring.capacityBytes() / kRingOneIn) {
                usleep(1000);
                continue;
            }
            const std::string_view part = rest.substr(0, protocol::kMaxTextBytes);
            if (!log.write(protocol::HeapPart{section}, part)) return 0;
            rest.remove_prefix(part.size());
        }
    }
    return total;
}

} // namespace vramscope::agent
