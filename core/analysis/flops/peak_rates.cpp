#include "core/analysis/flops/peak_rates.h"

#include <fstream>
#include <set>

#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "resources/embedded.h"

namespace vramscope {
namespace {

using Words = std::set<std::string>;

struct Entry {
    Words words;
    PeakRates rates{};
    double bandwidth = 0;
};

Words wordsOf(std::string_view name) {
    Words words;
    std::string word;
    for (const char letter : lowerCase(name) + " ") {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
            word += letter;
        } else if (!word.empty()) {
            words.insert(std::exchange(word, {}));
        }
    }
    return words;
}

std::vector<Entry> entriesIn(std::string_view text, const std::string& path) {
    const auto fail = [&path](const std::string& problem) {
        return Error("Cannot use the peak rates in " + path + ": " + problem +
                     R"(. Give TFLOP/s as in {"RTX 4090": {"fp32": 82.6, "fp16": 165}}.)");
    };
    const Json json = parseShallowJson(text);
    if (!json.is_object()) throw fail("it is missing, or is not a JSON object");
    std::vector<Entry> entries;
    for (const auto& [name, rates] : json.items()) {
        if (!rates.is_object()) throw fail("\"" + name + "\" has no rates");
        Entry& entry = entries.emplace_back(Entry{wordsOf(name)});
        for (const auto& [precision, rate] : rates.items()) {
            const auto* known = std::find(kPrecisionNames.begin(), kPrecisionNames.end() - 1,
                                          precision == "bf16" ? "fp16" : precision);
            if (known == kPrecisionNames.end() - 1 && precision != "memory")
                throw fail("\"" + precision + "\" is none of fp64, fp32, fp16, fp8, int8 and memory");
            if (!rate.is_number() || !(rate.get<double>() > 1e-6))
                throw fail(precision + " is not a positive number");
            if (precision == "memory") {
                entry.bandwidth = rate.get<double>() * 1e9;
            } else {
                entry.rates[known - kPrecisionNames.begin()] = rate.get<double>() * 1e12;
            }
        }
    }
    return entries;
}

std::optional<Entry> bestMatch(const std::vector<Entry>& entries, const Words& name) {
    const Entry* best = nullptr;
    for (const Entry& entry : entries) {
        if (std::includes(name.begin(), name.end(), entry.words.begin(), entry.words.end()) &&
            (best == nullptr || entry.words.size() > best->words.size()))
            best = &entry;
    }
    return best != nullptr ? std::optional(*best) : std::nullopt;
}

std::vector<Entry> usersEntries() {
    const char* path = std::getenv(kPeakRatesVariable);
    if (path == nullptr || *path == '\0') return {};
    std::string text(std::size_t{1} << 20, '\0');
    text.resize(std::ifstream(path).read(text.data(), std::ssize(text)).gcount());
    return entriesIn(text, path);
}

Entry entryFor(std::string_view gpuName) {
    static const std::vector<Entry> users = usersEntries();
    static const std::vector<Entry> ours = entriesIn(peakRatesJson(), "vramscope");
    const Words name = wordsOf(gpuName);
    if (const auto entry = bestMatch(users, name)) return *entry;
    // These have a GPU's name, but only a part of its speed.
    return name.contains("mig") || name.contains("laptop") || name.contains("mobile")
               ? Entry()
               : bestMatch(ours, name).value_or(Entry());
}

} // namespace

PeakRates peakRatesOf(std::string_view gpuName) {
    return entryFor(gpuName).rates;
}

double peakBandwidthOf(std::string_view gpuName) {
    return entryFor(gpuName).bandwidth;
}

} // namespace vramscope
