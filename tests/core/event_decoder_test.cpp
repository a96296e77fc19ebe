#include "core/formats/trace/event_decoder.h"

#include <QtTest/qtest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

using namespace vramscope;

// First, because moc loses its way in raw strings.
class EventDecoderTest : public QObject {
    Q_OBJECT

private slots:
    void itTakesJustWhatAnotherParserCallsValid();
    void aTimeIsExactHoweverItIsWritten();
    void keysMayBeEscapedAndInAnyOrder();
    void aGridsSizesKeepTheirPlaces();
    void inputsAreToldApartHoweverManyThereAre();
};

namespace {

class Decoding {
public:
    /// Null if it is refused.
    const trace::Batch* of(const std::string& json) {
        padded_ = json + std::string(trace::EventDecoder::kPadding, ' ');
        return decoder_.decode({padded_.data(), json.size()});
    }

private:
    trace::EventDecoder decoder_;
    std::string padded_;
};

std::string_view textOf(const trace::Batch& batch, StringId text) {
    return text ? batch.strings[text.index()] : "";
}

} // namespace

void EventDecoderTest::itTakesJustWhatAnotherParserCallsValid() {
    const std::string sound = R"([{"ph": "X", "cat": "cpu_op", "name": "a", "ts": 10.250, "dur": 5 , "args":
        {"Input Dims": [[2, 3], []], "unused": [1.5, "b"], "": {"c": [{}]}, "d": true, "e": -0.5e1, "f": 0
        }}, {}, {"ph": "i", "other": null, "args": 7}])";
    Decoding decoding;
    std::array<int, 2> verdicts{};
    for (std::size_t at = 0; at < sound.size(); ++at) {
        for (const char* put :
             {"", " ", "\n", "\"", "\\", "\\n", ",", ":", "[", "]", "{", "}", "0", ".", "-", "x"}) {
            for (const std::size_t cut : {0, 1, 9, 40}) {
                const std::string text = std::string(sound).replace(at, cut, put);
                const auto tree = nlohmann::json::parse(text, nullptr, false);
                const bool isValid = tree.is_array() && std::ranges::all_of(tree, &nlohmann::json::is_object);
                QVERIFY2((decoding.of(text) != nullptr) == isValid, text.c_str());
                ++verdicts[isValid ? 1 : 0];
            }
        }
    }
    QVERIFY(verdicts[0] > 1000 && verdicts[1] > 1000);
}

void EventDecoderTest::aTimeIsExactHoweverItIsWritten() {
    const std::map<std::string, Timestamp> times{{"0.001", 1},
                                                 {"12", 12'000},
                                                 {"12.5", 12'500},
                                                 {"12.345", 12'345},
                                                 {"12.3456", 12'346},
                                                 {"12.345e1", 123'450},
                                                 {"-12.345", -12'345},
                                                 {"-12", -12'000},
                                                 {"12.34500000000000000000001", 12'345},
                                                 {"\"12.345\"", 12'345},
                                                 {"1712000000000000.001", 1'712'000'000'000'000'001},
                                                 {"1712000000000000.01", 1'712'000'000'000'000'010},
                                                 {"1712000000000000.0012", 1'712'000'000'000'000'001}};
    Decoding decoding;
    for (const char* space : {"", " ", "\n", "\r\n"}) {
        const auto decode = [&](const std::string& time) {
            return decoding.of(R"([{"ph": "X", "cat": "cpu_op", "ts": )" + time + space + "}]");
        };
        for (const auto& [written, time] : times)
            QCOMPARE(decode(written)->trace.runs.at(0).at(0).start, time);
        for (const char* impossible : {"4000000000000000.000", "9999999999999999.999", "99999999999999999"})
            QCOMPARE(decode(impossible)->trace.tally.malformed, 1);
    }
}

void EventDecoderTest::keysMayBeEscapedAndInAnyOrder() {
    Decoding decoding;
    const trace::Batch& batch = *decoding.of(
        R"([{"args" : {"External\u0020id": 4}, "\u0074s": 1, "name": "a\"b", "cat": "cpu_op", "ph"	:"X"}])");
    const trace::Call& call = batch.trace.runs.at(0).at(0);
    QCOMPARE(std::pair(call.start, call.externalId), (std::pair<Timestamp, std::int64_t>(1000, 4)));
    QCOMPARE(textOf(batch, call.name), "a\"b");
}

void EventDecoderTest::aGridsSizesKeepTheirPlaces() {
    using Triple = std::array<std::int32_t, 3>;
    const std::map<std::string, Triple> grids{{"[8,2,1]", {8, 2, 1}},          {"[8.0, 2.0, 1.0]", {8, 2, 1}},
                                              {"\"[8, 2, 1]\"", {8, 2, 1}},    {"[8, null, 1]", {8, 0, 1}},
                                              {"[8, \"2\", 1, 5]", {8, 2, 1}}, {"[8]", {8, 0, 0}},
                                              {"[[8, 2], 1]", {0, 1, 0}},      {"[]", {}}};
    Decoding decoding;
    for (const auto& [written, grid] : grids) {
        const auto* batch =
            decoding.of(R"([{"ph": "X", "cat": "kernel", "ts": 1, "args": {"grid": )" + written + "}}]");
        QVERIFY2(batch->trace.work[0].row.grid == grid, written.c_str());
    }
}

void EventDecoderTest::inputsAreToldApartHoweverManyThereAre() {
    constexpr int kSizes = 30'000, kInPiece = 1000; // More than the decoder remembers.
    const std::array<std::pair<const char*, const char*>, 2> types{{{"float", "f32"}, {"bool", "bool"}}};
    Decoding decoding;
    for (int first = 0; first < 2 * kSizes; first += kInPiece) {
        std::string text = "[";
        for (int i = 0; i < 2 * kInPiece; ++i)
            text += fmt::format(
                R"({{"ph":"X","cat":"cpu_op","ts":{},"args":{{"Input Dims":[[{}]],"Input type":["{}"]}}}},)",
                i, (first + i / 2) % kSizes, types[i % 2].first);
        const trace::Batch& batch = *decoding.of(text + "{}]");
        for (int i = 0; i < 2 * kInPiece; ++i)
            QCOMPARE(textOf(batch, batch.trace.runs.at(0).at(i).inputs),
                     fmt::format("{}[{}]", types[i % 2].second, (first + i / 2) % kSizes));
    }
}

QTEST_APPLESS_MAIN(EventDecoderTest)
#include "event_decoder_test.moc"
