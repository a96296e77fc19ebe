#include "capture/host/decode/collective_decoder.h"

#include "core/formats/flight/dump.h"

namespace vramscope {

void CollectiveDecoder::add(const protocol::CollectiveLog& part, std::string_view bytes, Timestamp now) {
    if (part.offset == 0) text_.clear();
    if (part.total == 0 || part.offset != text_.size() || text_.append(bytes).size() != part.total) return;
    std::optional<flight::Dump> dump = flight::parseJson(std::exchange(text_, {}));
    const auto origin = builder_.metadata().startUnixNs;
    if (!dump || !origin) return;

    std::map<std::string, std::set<std::int64_t>> finished;
    std::erase_if(dump->entries, [&](const flight::Entry& entry) {
        if (entry.calledAt > *origin + now) return true;
        // After a timeout, only the threads tell what the rank waits for.
        if (!entry.isFinished && entry.timesOutAt <= *origin + now) return true;
        if (entry.isFinished) finished[entry.group].insert(entry.number);
        return finished_[entry.group].contains(entry.number);
    });
    for (auto& [group, numbers] : finished) finished_[group] = std::move(numbers);
    flight::addRows(*dump, *origin, now, builder_);
}

} // namespace vramscope
