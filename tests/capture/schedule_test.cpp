#include <QtTest/qtest.h>
#include <sys/mman.h>

#include "capture/host/schedule/window_recorder.h"

using namespace vramscope;

namespace {

using protocol::Plan;
using protocol::Signal;
using protocol::Sources;
using protocol::StepEdge;
using Numbers = std::vector<std::int64_t>;

/// One character for each of the first steps: K with kernels, m without, and a dot if it is not recorded.
QByteArray pictureOf(const Plan& plan) {
    QByteArray picture;
    for (std::int64_t step = plan.firstStep; picture.size() < 12; ++step)
        picture += ".mK"[static_cast<int>(plan.sourcesFor(step))];
    return picture;
}

/// Plays the agent of a job for a WindowRecorder, through a socket pair and the ring that the recorder makes.
/// Step n makes and frees a block of 1000 + n bytes, by which a recording shows which steps it holds.
class StandInAgent {
public:
    explicit StandInAgent(const WindowOptions& options) : plan_(options.plan), done_(plan_.firstStep) {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()) != 0) qFatal("No sockets.");
        socket_ = UniqueFd(ends[0]);
        // No process has this id. With 0, all would count as its workers, and requests about them fill the
        // socket.
        constexpr pid_t kNobody = std::numeric_limits<pid_t>::max();
        recorder.emplace(Peer{UniqueFd(ends[1]), {.pid = kNobody}}, CaptureLevel::Operators, options);
        protocol::Command start;
        int passed = -1;
        protocol::receiveMessage(socket_.get(), start, &passed);
        const UniqueFd memfd(passed);
        const std::size_t bytes = protocol::Ring::bytesFor(start.ringWords);
        void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd.get(), 0);
        if (memory == MAP_FAILED) qFatal("No ring.");
        memory_ = {memory, [bytes](void* address) { munmap(address, bytes); }};
        ring_.emplace(memory, start.ringWords);
        write(Signal{Signal::CudaStartsHere});
        write(Signal{Signal::Ready});
        edge(StepEdge::Begin);
    }

    template <class Payload>
    void write(const Payload& payload, std::string_view text = {}) {
        ring_->write(1, now_ += kMicrosecond, payload, text);
    }
    void change(protocol::Memory::Action action, std::uint64_t address, std::int64_t size,
                std::uint32_t stack = 0) {
        write(protocol::Memory{
            .address = address, .size = size, .stack = stack, .device = 0, .action = action});
    }
    void makeAndFree(std::int64_t size) {
        change(protocol::Memory::Alloc, 0x1000, size);
        change(protocol::Memory::Free, 0x1000, size);
    }
    void steps(int count) {
        for (int i = 0; i < count; ++i) {
            if (plan_.sourcesFor(done_) != Sources::None) makeAndFree(1000 + done_);
            ++done_;
            edge(StepEdge::End);
            edge(StepEdge::Begin);
            recorder->pump();
        }
    }
    void runOutOfMemory() { change(protocol::Memory::OutOfMemory, 0, 1 << 30); }
    /// Only the agent's clock moves.
    void idle(Duration time) {
        now_ += time;
        write(Signal{Signal::Heartbeat});
        recorder->pump();
    }
    /// Takes up the steps that the recorder has asked for.
    void obey() {
        for (protocol::Command command; protocol::receiveMessage(socket_.get(), command);) {
            if (command.verb == protocol::Command::RecordSteps) plan_.onDemand = command.plan.onDemand;
        }
    }
    auto end(bool hasFailed = false) {
        write(Signal{Signal::HangsUp});
        socket_ = UniqueFd();
        recorder->finish(hasFailed);
        return recorder->takeWindows();
    }
    std::int64_t now() const { return now_; }

    std::optional<WindowRecorder> recorder;

private:
    void edge(StepEdge::Side side) { write(StepEdge{done_, plan_.onDemand, side, plan_.sourcesFor(done_)}); }

    Plan plan_;
    std::int64_t done_, now_ = kSecond;
    UniqueFd socket_;
    std::shared_ptr<void> memory_;
    std::optional<protocol::RingWriter> ring_;
};

Numbers stepsIn(const Recording& recording) {
    Numbers steps;
    for (const MemoryEvent& event : recording.rows<MemoryEvent>(cuda(0))) {
        if (event.action == MemoryAction::Alloc && event.size >= 1000) steps.push_back(event.size - 1000);
    }
    return steps;
}

std::vector<Numbers> stepsInEach(auto windows) {
    std::vector<Numbers> steps;
    for (auto& window : windows) steps.push_back(stepsIn(*window.excerpt.build()));
    return steps;
}

WindowOptions flightRecorder(std::int64_t events, std::int64_t steps) {
    return {{.neverPauses = true}, events, steps};
}

} // namespace

class ScheduleTest : public QObject {
    Q_OBJECT

private slots:
    void plansTheLastStepsOfEachCycle() {
        QCOMPARE(pictureOf({}), "............");
        QCOMPARE(pictureOf({.main = {.every = 4, .active = 2}}), "..KK..KK..KK");
        QCOMPARE(pictureOf({.main = {.every = 3, .skip = 4}}), "......K..K..");
        QCOMPARE(pictureOf({.main = {.every = 3, .repeat = 2}}), "..K..K......");
        QCOMPARE(pictureOf({.main = {.every = 6}, .memory = {.every = 3}}), "..m..K..m..K");
        QCOMPARE(pictureOf({.onDemand = {3, 5}}), "...KK.......");
        QCOMPARE(pictureOf({.neverPauses = true}), "KKKKKKKKKKKK");
    }

    void countsRepeatsFromWhereAResumedJobStarts() {
        QCOMPARE(pictureOf({.main = {.every = 4, .repeat = 2}, .firstStep = 101}), "..K...K.....");
    }

    void cutsAWindowAtTheEdgesOfItsSteps() {
        StandInAgent agent({.plan = {.main = {.every = 4, .active = 2}}, .rank = 3});
        agent.steps(11); // The third window is not complete.
        auto windows = agent.end();
        QCOMPARE(windows.size(), 2U);
        QCOMPARE(windows[1].stepsDone, 8);
        QCOMPARE(windows[1].rank, 3);
        QVERIFY(!windows[1].isFailure);
        QCOMPARE(stepsIn(*windows[0].excerpt.build()), Numbers({2, 3}));
        const RecordingPtr second = windows[1].excerpt.build();
        QCOMPARE(stepsIn(*second), Numbers({6, 7}));
        QCOMPARE(second->steps().size(), 2U);
        QVERIFY(second->steps()[0].isWhole);
    }

    void keepsWindowsForMemoryFreeOfKernels() {
        StandInAgent agent({{.main = {.every = 4}, .memory = {.every = 2}}});
        agent.write(Signal{Signal::KernelsOn});
        agent.steps(4);
        auto windows = agent.end();
        QCOMPARE(windows.size(), 2U);
        QCOMPARE(windows[0].purposes, unsigned{windows[0].kMemory});
        QCOMPARE(windows[1].purposes, unsigned{windows[1].kMemory | windows[1].kKernels});
        QVERIFY(!windows[0].excerpt.build()->metadata.hasKernels);
        QVERIFY(windows[1].excerpt.build()->metadata.hasKernels);
    }

    void recordsStepsOnDemand() {
        StandInAgent agent({});
        agent.steps(2);
        QVERIFY(agent.recorder->isBetweenWindows());
        agent.recorder->recordOnDemand({4, 7});
        agent.obey();
        agent.steps(8);
        QCOMPARE(stepsInEach(agent.end()), (std::vector<Numbers>{{4, 5, 6}}));
    }

    void waitsForItsOwnKernelsAndTakesNoOthers() {
        StandInAgent agent({{.main = {.every = 1, .repeat = 1}}});
        agent.write(protocol::String{1}, "gemm");
        agent.write(protocol::Launch{41});
        agent.steps(1);
        agent.write(protocol::Launch{42});
        agent.idle(kSecond);
        QVERIFY(agent.recorder->takeWindows().empty());
        for (const std::uint32_t launch : {41, 42})
            agent.write(protocol::GpuWork{
                .start = agent.now() - 10, .end = agent.now(), .name = 1, .correlation = launch});
        agent.idle(kSecond);
        auto windows = agent.recorder->takeWindows();
        QCOMPARE(windows.size(), 1U);
        QCOMPARE(windows[0].excerpt.build()->gpuWork.size(), 1U);
    }

    void givesTheLastStepsOfAJobThatFails() {
        for (const bool hasFailed : {true, false}) {
            StandInAgent agent(flightRecorder(0, 3));
            agent.steps(10);
            agent.write(Signal{Signal::InterpreterExits});
            agent.makeAndFree(5000); // What happens while Python shuts down is left out.
            QCOMPARE(stepsInEach(agent.end(hasFailed)),
                     (hasFailed ? std::vector<Numbers>{{7, 8, 9}} : std::vector<Numbers>()));
        }
    }

    void givesTheLastEventsOfAJobThatIsKilled() {
        StandInAgent agent(flightRecorder(4, 0));
        agent.steps(10);
        QCOMPARE(stepsInEach(agent.end(true)), (std::vector<Numbers>{{8, 9}}));
    }

    void takesAnOomAndItsExitForOneFailure() {
        for (const Duration pause : {kSecond, 5 * kSecond}) {
            StandInAgent agent(flightRecorder(0, 2));
            agent.steps(5);
            agent.runOutOfMemory();
            agent.runOutOfMemory();
            agent.idle(pause);
            auto windows = agent.end(true);
            QCOMPARE(windows.size(), pause == kSecond ? 1U : 2U);
            QVERIFY(windows[0].isFailure);
            QCOMPARE(windows[0].excerpt.build()->memory.at(cuda(0)).ooms.size(), 2U);
        }
    }

    void limitsTheFilesOfAJobThatRunsOutOnPurpose() {
        StandInAgent agent(flightRecorder(0, 1));
        for (int attempt = 0; attempt < 20; ++attempt) {
            agent.runOutOfMemory();
            agent.steps(1);
        }
        QCOMPARE(agent.end().size(), 16U);
    }

    void carriesBlocksAndStacksIntoALaterWindow() {
        StandInAgent agent(flightRecorder(0, 1));
        agent.write(protocol::String{1}, "train.py");
        agent.write(protocol::StackNode{.id = 1, .file = 1, .function = 1, .line = 12});
        agent.change(protocol::Memory::Alloc, 0x2000, 512, 1);
        for (int i = 0; i < 2000; ++i) agent.makeAndFree(8); // Enough for the first records to be forgotten.
        agent.steps(3);
        const RecordingPtr recording = agent.end(true).at(0).excerpt.build();
        QCOMPARE(stepsIn(*recording), Numbers{2});
        const SpaceMemory& memory = recording->memory.at(cuda(0));
        QCOMPARE(memory.peak.allocated, 512 + 1002);
        const MemoryEvent block = memory.events[memory.blockEnds.aliveAt(memory.events.size()).at(0)];
        QCOMPARE(block.action, MemoryAction::ExistingBlock);
        QVERIFY(block.stack);
        QCOMPARE(recording->text(recording->stacks[block.stack].file), "train.py");
    }

    void forgetsOldRecordsButNotThoseOfAnExcerpt() {
        History history;
        const auto push = [&history](int count) {
            for (int i = 0; i < count; ++i) {
                const auto number = static_cast<std::int64_t>(history.end());
                const protocol::Memory block{
                    .address = 0x1000 + history.end(), .size = 1000 + number, .device = 0};
                history.push({protocol::Kind::Memory, 1, 1 + number, protocol::bytesOf(block)});
            }
        };
        push(10);
        history.withdraw(3);
        History::Excerpt early = history.excerpt({2, 5});
        push(4990);
        QCOMPARE(history.startOfLast(5000), 0U);
        QCOMPARE(history.startOfLast(2000), 3000U);
        history.forgetBefore(4000);
        const RecordNumber oldest = history.startOfLast(5000);
        QVERIFY(oldest > 2000 && oldest <= 4000);
        QCOMPARE(stepsIn(*history.excerpt({4000, 4002}).build()), Numbers({4000, 4001}));
        QCOMPARE(stepsIn(*early.build()), Numbers({2, 4}));
    }
};

QTEST_APPLESS_MAIN(ScheduleTest)
#include "schedule_test.moc"
