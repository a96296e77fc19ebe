// Notices, from an agent's record to their words.
#include <QtTest/qtest.h>

#include "capture/host/decode/record_decoder.h"
#include "capture/protocol/packed_notice.h"
#include "core/base/text.h"
#include "core/ingest/merge.h"
#include "core/present/words/notices.h"

using namespace vramscope;

namespace {

/// What the user reads on kernels, after the host has decoded Notice records with these texts.
std::string wordsAfterRecords(std::initializer_list<std::string_view> texts) {
    RecordingBuilder builder;
    RecordDecoder decoder(builder);
    for (const std::string_view text : texts) {
        const std::string body = protocol::noticeBody(protocol::Notice::Kernels, {}).append(text);
        decoder.decode({protocol::Kind::Notice, 0, 0, body});
    }
    return noticeOn(builder.store().current(), notice::kKernels);
}

std::string wordsFromAgent(const protocol::PackedNotice& packed) {
    return wordsAfterRecords({packed.text()});
}

RecordingPtr recordingThatSays(std::vector<Notice> notices) {
    Store store;
    store.metadata().setNotice("topic", std::move(notices));
    return store.snapshot();
}

} // namespace

class NoticesTest : public QObject {
    Q_OBJECT

private slots:
    // A file may hold any arguments, or none.
    void everyCodeHasWordsOfItsOwn() {
        std::vector<std::string_view> codes(kFileNoticeCodes.begin(), kFileNoticeCodes.end());
        codes.insert(codes.end(), kHostNoticeCodes.begin(), kHostNoticeCodes.end());
        codes.insert(codes.end(), kAgentNoticeCodes.begin(), kAgentNoticeCodes.end());
        for (const std::string_view code : codes) {
            const std::string name(code);
            QVERIFY2(std::ranges::count(codes, code) == 1, name.c_str());
            if (code == "text" || code == "of_process") continue; // These are no sentences.
            for (const std::vector<Notice::Argument>& arguments :
                 {std::vector<Notice::Argument>(), {"a", "b", "c", "d"}, {-1, 2, 3, 4}}) {
                const std::string words = noticeText({Notice::received(name, arguments)});
                QVERIFY2((words.ends_with('.') || words.ends_with('?')) && !contains(words, name),
                         words.c_str());
            }
        }
    }

    void anAgentsArgumentsArrive() {
        QCOMPARE(wordsFromAgent({"python_too_old", std::string("3.9.2"), 10}),
                 "No stacks or modules: Python 3.9.2 is not supported (3.10 and later are).");
        QCOMPARE(wordsFromAgent({"cupti_unknown_version", INT64_MIN}),
                 "No kernels: the job's CUPTI is not from CUDA 12 or 13 (API version -9223372036854775808).");
        QCOMPARE(wordsFromAgent({"cupti_failed", ""}), "No kernels: CUPTI would not start (unknown error).");
        QVERIFY(wordsFromAgent({"cuda_unknown_torch", 4, 16, 3, 0})
                    .ends_with("2.4 to 2.16, and the job has PyTorch 3.0."));
        QVERIFY(wordsFromAgent({"cuda_unknown_torch", 4, 16, 0, 0}).ends_with("the job has an older one."));
    }

    void anEmptyNoticeWithdrawsTheLast() {
        const protocol::PackedNotice unused("cuda_unused");
        QCOMPARE(wordsAfterRecords({unused.text()}), "No kernels: the job has not used a CUDA device.");
        QCOMPARE(wordsAfterRecords({unused.text(), protocol::PackedNotice().text()}), "");
    }

    void anArgumentThatDoesNotFitIsCutShort() {
        const std::string words = wordsFromAgent({"python_too_old", std::string(10'000, 'x'), 10});
        QVERIFY(words.starts_with("No stacks or modules: Python xxx") && words.size() < 400);
    }

    void aMalformedOrUnknownNoticeStillHasWords() {
        using namespace std::string_view_literals;
        QCOMPARE(wordsAfterRecords({"from_the_future\0n1\0"sv}),
                 "A newer vramscope left a notice that this one cannot read (from_the_future).");
        QVERIFY(wordsAfterRecords({"cupti_unknown_version\0nonsense\0\0?"sv}).ends_with("(API version 0)."));
    }

    void onlyTheFirstOtherProcessesAreListed() {
        QVERIFY(noticeText({{"other_processes", {2, 4100, 4101}}}).ends_with("CUDA: 4100 4101."));
        QVERIFY(noticeText({{"other_processes", {9, 4100, 4101}}}).ends_with("CUDA: 4100 4101 and more."));
    }

    void mergedRanksSayATopicAgainOnlyIfItDiffers() {
        const Notice first("trace_bad_durations", {1});
        const Notice second("trace_bad_durations", {2});
        const RecordingPtr merged = mergeRanks({{"rank 0", recordingThatSays({first, second})},
                                                {"rank 1", recordingThatSays({first, second})},
                                                {"rank 2", recordingThatSays({first})}});
        const std::vector expected{Notice("of_process", {"rank 0"}), first, second,
                                   Notice("of_process", {"rank 2"}), first};
        QVERIFY(merged->metadata.notices.at("topic") == expected);
    }
};

QTEST_APPLESS_MAIN(NoticesTest)
#include "notices_test.moc"
