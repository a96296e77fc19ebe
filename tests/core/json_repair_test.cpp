#include <QtTest/qtest.h>

#include <random>

#include "core/folder/contents.h"
#include "core/formats/io/sources.h"
#include "core/formats/trace/import.h"
#include "core/formats/trace/reader.h"
#include "core/present/words/notices.h"
#include "core/report/summary.h"
#include "tests/support/exercise.h"

using namespace vramscope;
using json::Repair;

Q_DECLARE_METATYPE(Repair)

// First, because moc loses its way in raw strings.
class JsonRepairTest : public QObject {
    Q_OBJECT

private slots:
    void aBrokenStringIsMendedAnywhere_data();
    void aBrokenStringIsMendedAnywhere();
    void aBrokenMemberIsMendedAnywhere_data();
    void aBrokenMemberIsMendedAnywhere();
    void faultsBetweenEventsAreMendedAnywhere_data();
    void faultsBetweenEventsAreMendedAnywhere();
    void validJsonIsNeverRepairedWhateverItsStringsHold();
    void aTraceCutAnywhereKeepsEveryWholeEvent();
    void repairsAreCountedInTheWarnings();
    void aLogBeforeTheTraceIsSkipped();
    void timesKeepEveryNanosecond();
};

namespace {

constexpr int kEvents = 9;

/// As torch.profiler lays it out.
std::string eventText(int index, const std::string& name = "\"aten::add\"",
                      const std::string& args = R"("Input Dims": [[2, 3], []])") {
    return "  {\n    \"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": " + name +
           ", \"pid\": 7, \"tid\": 7,\n    \"ts\": " + std::to_string(1000 + 10 * index) +
           ".250, \"dur\": 5,\n    \"args\": {\n      " + args + "\n    }\n  }";
}

std::vector<std::string> soundEvents() {
    std::vector<std::string> events(kEvents);
    for (int i = 0; i < kEvents; ++i) events[i] = eventText(i);
    return events;
}

std::string traceText(const std::vector<std::string>& events, const std::string& first = R"("a": 1)",
                      const std::string& last = R"("z": 1)") {
    std::string text = "{\n  \"schemaVersion\": 1,\n  " + first +
                       ",\n  \"distributedInfo\": {\"rank\": 3},\n  \"traceEvents\": [\n";
    for (const std::string& event : events) text += event + (&event == &events.back() ? "\n" : ",\n");
    return text + "  ],\n  " + last + ",\n  \"baseTimeNanoseconds\": 1700000000000000000\n}";
}

struct Reading {
    RecordingPtr recording;
    json::Repairs repairs;

    std::string_view nameAt(int index) const {
        return recording->text(recording->slices[recording->operatorAt(index)].name);
    }

    /// Every event is there at its time, and so are the keys before and after the events.
    bool isWhole() const {
        for (std::size_t i = 0; i < recording->operatorCount(); ++i) {
            const auto start = static_cast<Timestamp>(i) * 10'000;
            if (recording->rangeOf(recording->operatorAt(i)) != TimeRange{start, start + 5000}) return false;
        }
        return recording->operatorCount() == kEvents && recording->metadata.rank == 3 &&
               recording->metadata.startUnixNs == 1'700'000'000'001'000'250;
    }
};

Reading read(const std::string& text, std::size_t pieceBytes = trace::kPieceBytes) {
    Input input(memorySource(text));
    RecordingBuilder builder;
    Progress progress;
    Reading reading;
    trace::Trace trace = trace::read(input, {.pieceBytes = pieceBytes}, builder, reading.repairs);
    trace::import(trace, builder, progress);
    reading.recording = builder.store().snapshot();
    return reading;
}

/// Small pieces put a cut at every place in an event.
constexpr std::array<std::size_t, 8> kPieceSizes{7, 31, 64, 97, 150, 211, 401, trace::kPieceBytes};

} // namespace

void JsonRepairTest::aBrokenStringIsMendedAnywhere_data() {
    QTest::addColumn<QByteArray>("written");
    QTest::addColumn<QByteArray>("meant");
    QTest::addColumn<Repair>("kind");
    const auto row = [](const char* title, const char* written, const char* meant, Repair kind) {
        QTest::newRow(title) << QByteArray(written) << QByteArray(meant) << kind;
    };
    row("quotes", R"("say "hi" twice")", R"(say "hi" twice)", Repair::StrayQuote);
    row("one quote", R"("a 3" disk")", R"(a 3" disk)", Repair::StrayQuote);
    row("quoted list", R"-("f("a", "b")")-", R"(f("a", "b"))", Repair::StrayQuote);
    row("JSON inside", R"("{"k": "v", "n": 1}")", R"({"k": "v", "n": 1})", Repair::StrayQuote);
    row("no opening quote", R"(step")", "step", Repair::MissingQuote);
    row("no closing quote", "\"step", "step", Repair::MissingQuote);
    row("single quotes", "'step'", "step", Repair::MissingQuote);
    row("Windows path", R"("C:\Users\new\torch.py")", R"(C:\Users\new\torch.py)", Repair::Backslash);
    row("Windows folder", R"("D:\work\")", R"(D:\work\)", Repair::Backslash);
    row("line break", "\"two\nlines\"", "two\nlines", Repair::ControlCharacter);
    row("control bytes", "\"a\x01\x1B\tz\"", "a\x01\x1B\tz", Repair::ControlCharacter);
    row("Latin-1", "\"caf\xE9\"", "caf\xEF\xBF\xBD", Repair::Encoding);
    row("half a pair", R"("x\ud83dy")", "x\xEF\xBF\xBDy", Repair::Encoding);
    row("bare word", "N/A", "N/A", Repair::BareWord);
}

void JsonRepairTest::aBrokenStringIsMendedAnywhere() {
    QFETCH(QByteArray, written);
    QFETCH(QByteArray, meant);
    QFETCH(Repair, kind);
    const std::string value = written.toStdString();
    for (const std::size_t pieceBytes : kPieceSizes) {
        for (int at = 0; at < kEvents; ++at) {
            std::vector<std::string> events = soundEvents();
            events[at] = eventText(at, value);
            const Reading reading = read(traceText(events), pieceBytes);
            QVERIFY2(reading.isWhole(), qPrintable(QString("event %1, by %2").arg(at).arg(pieceBytes)));
            QCOMPARE(reading.nameAt(at), meant.toStdString());
            QCOMPARE(reading.repairs.count(kind), 1);
        }
        std::vector<std::string> events = soundEvents();
        const std::string member = "\"note\": " + value;
        for (int at = 0; at < kEvents; ++at) events[at] = eventText(at, value, member);
        const Reading reading = read(traceText(events, member, member), pieceBytes);
        QVERIFY(reading.isWhole());
        QCOMPARE(reading.repairs.count(kind), 2 * kEvents + 2);
    }
}

void JsonRepairTest::aBrokenMemberIsMendedAnywhere_data() {
    QTest::addColumn<QByteArray>("written");
    QTest::addColumn<Repair>("kind");
    const auto row = [](const char* written, Repair kind) {
        QTest::newRow(written) << QByteArray(written) << kind;
    };
    row(R"(key": 1)", Repair::MissingQuote);
    row(R"("key: 1)", Repair::MissingQuote);
    row(R"("key": nan)", Repair::BareWord);
    row(R"("key": -inf)", Repair::BareWord);
    row(R"("key": True)", Repair::BareWord);
    row(R"("key": 007)", Repair::Number);
    row(R"("key": .5)", Repair::Number);
    row(R"("key": 1,234,567)", Repair::Number);
    row(R"("key": )", Repair::MissingValue);
    row(R"("key": [1, 2,])", Repair::Comma);
    row(R"("key": 1,, "other": 2)", Repair::Comma);
    row(R"("key": 1 "other": 2)", Repair::Comma);
    row(R"("key": {"a": [1, 2})", Repair::Bracket);
    row(R"("key": [[1, 2], [], "other": 2)", Repair::Bracket);
    row("\"key\": \"open, \"other\": 2", Repair::MissingQuote);
    row("\"key\": \"a\"}b\"", Repair::StrayQuote);
}

void JsonRepairTest::aBrokenMemberIsMendedAnywhere() {
    QFETCH(QByteArray, written);
    QFETCH(Repair, kind);
    const std::string member = written.toStdString();
    for (const std::size_t pieceBytes : kPieceSizes) {
        std::vector<std::string> events = soundEvents();
        for (const int at : {0, 4, 5, kEvents - 1}) events[at] = eventText(at, "\"op\"", member);
        const Reading reading = read(traceText(events, member, member), pieceBytes);
        QVERIFY(reading.isWhole());
        QCOMPARE(reading.repairs.count(kind), 6);
    }
}

void JsonRepairTest::faultsBetweenEventsAreMendedAnywhere_data() {
    QTest::addColumn<QByteArray>("written");
    QTest::addColumn<Repair>("kind");
    QTest::newRow("no comma") << QByteArray("}\n  {") << Repair::Comma;
    QTest::newRow("two commas") << QByteArray("},,\n  {") << Repair::Comma;
    QTest::newRow("no brace") << QByteArray(",\n  {") << Repair::Bracket;
    QTest::newRow("two braces") << QByteArray("}},\n  {") << Repair::Bracket;
    QTest::newRow("a log line") << QByteArray("},\nWARNING: 3 buffers [lost]\n  {") << Repair::StrayText;
}

void JsonRepairTest::faultsBetweenEventsAreMendedAnywhere() {
    QFETCH(QByteArray, written);
    QFETCH(Repair, kind);
    const std::string sound = traceText(soundEvents());
    const std::string gap = "},\n  {";
    for (std::size_t at = sound.find(gap); at != std::string::npos; at = sound.find(gap, at + 1)) {
        for (const std::size_t pieceBytes : kPieceSizes) {
            const Reading reading =
                read(std::string(sound).replace(at, gap.size(), written.toStdString()), pieceBytes);
            QVERIFY(reading.isWhole());
            QVERIFY2(reading.repairs.count(kind) == 1,
                     qPrintable(QString("at %1, by %2: ").arg(at).arg(pieceBytes) +
                                noticeText(reading.repairs.notices()).c_str()));
        }
    }
}

void JsonRepairTest::validJsonIsNeverRepairedWhateverItsStringsHold() {
    const std::array<std::pair<std::string, std::string>, 12> parts{{{R"(\")", "\""},
                                                                     {R"(\\)", "\\"},
                                                                     {R"(\n)", "\n"},
                                                                     {R"(\u00e9)", "é"},
                                                                     {R"(\ud83d\ude00)", "😀"},
                                                                     {R"(}, {\")", "}, {\""},
                                                                     {R"(\", \"pid\": )", "\", \"pid\": "},
                                                                     {"}, {", "}, {"},
                                                                     {"]", "]"},
                                                                     {"traceEvents", "traceEvents"},
                                                                     {": [", ": ["},
                                                                     {"x", "x"}}};
    std::mt19937 random(3);
    for (int round = 0; round < 300; ++round) {
        std::vector<std::string> events(kEvents);
        std::vector<std::string> names(kEvents);
        std::string written;
        for (int i = 0; i < kEvents; ++i) {
            written = "\"";
            for (unsigned count = 1 + random() % 6; count > 0; --count) {
                const auto& [escaped, plain] = parts[random() % parts.size()];
                written += escaped;
                names[i] += plain;
            }
            written += "\"";
            events[i] = eventText(i, written, R"("list": [{"a": 1}, {"b": )" + written + "}]");
        }
        const std::string member = "\"note\": " + written;
        const Reading reading = read(traceText(events, member, member), 5 + random() % 400);
        QVERIFY2(reading.isWhole(), written.c_str());
        QVERIFY(reading.repairs.notices().empty());
        for (int i = 0; i < kEvents; ++i) QCOMPARE(reading.nameAt(i), names[i]);
    }
}

void JsonRepairTest::aTraceCutAnywhereKeepsEveryWholeEvent() {
    const std::string text = traceText(soundEvents());
    const std::string eventEnd = "}\n  }";
    std::size_t whole = 0;
    for (std::size_t size = 1; size < text.size(); ++size) {
        const std::string cut = text.substr(0, size);
        whole += cut.ends_with(eventEnd) ? 1 : 0;
        if (whole == 0) {
            QVERIFY(testing::refusalOf(cut).starts_with("test "));
            continue;
        }
        for (const std::size_t pieceBytes : {std::size_t{64}, trace::kPieceBytes}) {
            const Reading reading = read(cut, pieceBytes);
            QCOMPARE(reading.recording->operatorCount(), whole);
            QCOMPARE(reading.repairs.count(Repair::CutShort), 1);
        }
    }
    QCOMPARE(whole, kEvents);
}

void JsonRepairTest::repairsAreCountedInTheWarnings() {
    std::vector<std::string> events = soundEvents();
    events[1] = eventText(1, R"("C:\x")");
    events[7] = eventText(7, R"("D:\y")", R"("value": N/A)");
    const std::string summary = summaryJson(*readRecording(traceText(events), "test"));
    QVERIFY(summary.find("2 strings with unescaped backslashes; 1 bare word") != std::string::npos);
}

void JsonRepairTest::aLogBeforeTheTraceIsSkipped() {
    const RecordingPtr recording = readRecording("[W1225] Warning\n" + traceText(soundEvents()), "test");
    QCOMPARE(recording->operatorCount(), kEvents);
    QVERIFY(noticeOn(*recording, "file").find("stray text") != std::string::npos);
}

void JsonRepairTest::timesKeepEveryNanosecond() {
    const std::string text =
        R"([{"ph": "X", "cat": "cpu_op", "name": "a", "ts": 1712000000000000.001, "dur": 0.64},
                                     {"ph": "X", "cat": "cpu_op", "name": "b", "ts": 1712000000000001.123, "dur": 10.0}])";
    const RecordingPtr recording = readRecording(text, "test");
    QCOMPARE(recording->metadata.startUnixNs, 1'712'000'000'000'000'001);
    QVERIFY(recording->rangeOf(SliceId(0)) == (TimeRange{0, 640}));
    QVERIFY(recording->rangeOf(SliceId(1)) == (TimeRange{1122, 11'122}));
}

QTEST_APPLESS_MAIN(JsonRepairTest)
#include "json_repair_test.moc"
