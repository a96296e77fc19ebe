#include "core/formats/json/repairs.h"

#include "core/base/text.h"

namespace vramscope::json {

Repairs& Repairs::operator+=(const Repairs& other) {
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
    return *this;
}

std::string Repairs::describe() const {
    // A noun, and what follows its plural.
    constexpr std::array<std::pair<const char*, const char*>, static_cast<std::size_t>(Repair::CutShort)>
        kFaults{{
            {"string", " with unescaped quotes"},
            {"string", " with a missing or wrong quote"},
            {"string", " with unescaped backslashes"},
            {"string", " with raw line breaks or control characters"},
            {"string", " with broken UTF-8"},
            {"bare word", " in place of a value"},
            {"malformed number", ""},
            {"missing value", ""},
            {"missing or extra separator", ""},
            {"missing or extra bracket", ""},
            {"piece", " of stray text, left out"},
        }};
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < kFaults.size(); ++i) {
        if (counts_[i] > 0) parts.push_back(formatCount(counts_[i], kFaults[i].first) + kFaults[i].second);
    }
    std::vector<std::string> sentences;
    if (count(Repair::CutShort) > 0)
        sentences.emplace_back(
            "The file is cut short, and was read as far as it goes. Totals may be too low.");
    if (!parts.empty())
        sentences.push_back("The JSON is invalid and was repaired: " + joined(parts, "; ") + ".");
    return joined(sentences, " ");
}

} // namespace vramscope::json
