#include "core/formats/json/repairs.h"

#include <span>

#include "core/base/notice_codes.h"

namespace vramscope::json {

Repairs& Repairs::operator+=(const Repairs& other) {
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
    return *this;
}

std::vector<Notice> Repairs::notices() const {
    std::vector<Notice> said;
    if (count(Repair::CutShort) > 0) said.push_back({"json_cut_short"});
    const auto faults = std::span(counts_).first(static_cast<std::size_t>(Repair::CutShort));
    if (std::ranges::any_of(faults, [](std::int64_t times) { return times > 0; }))
        said.emplace_back(NoticeCode("json_repaired"),
                          std::vector<Notice::Argument>(faults.begin(), faults.end()));
    return said;
}

} // namespace vramscope::json
