#include <QtTest/qtest.h>

#include <QTemporaryDir>
#include <filesystem>
#include <latch>

#include "core/base/cgroup.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/worker_pool.h"

using namespace vramscope;

namespace {

/// On a machine that has just these files.
std::optional<CgroupMemory> memoryWith(const std::map<std::string, std::string>& files) {
    const QTemporaryDir root;
    for (const auto& [name, text] : files) {
        const std::filesystem::path path = root.path().toStdString() + name;
        std::filesystem::create_directories(path.parent_path());
        writeFile(path, text);
    }
    return cgroupMemory("self", root.path().toStdString());
}

std::optional<std::size_t> limitWith(const std::map<std::string, std::string>& files) {
    const auto memory = memoryWith(files);
    return memory ? std::optional<std::size_t>(memory->limit) : std::nullopt;
}

} // namespace

class WorkersTest : public QObject {
    Q_OBJECT

private slots:
    void tasksRunSideBySideAndTheEndWaitsForAll() {
        std::atomic<int> done = 0;
        std::latch allStarted(3);
        {
            WorkerPool pool(3);
            for (int i = 0; i < 3; ++i) pool.run([&allStarted] { allStarted.arrive_and_wait(); });
            for (int i = 0; i < 500; ++i) pool.run([&done] { ++done; });
        }
        QCOMPARE(done, 500);
    }

    void aCallerThatHelpsTakesTheWaitingTasks() {
        std::latch bothStarted(2);
        WorkerPool pool(1);
        const auto meet = [&bothStarted] {
            bothStarted.arrive_and_wait();
            return std::this_thread::get_id();
        };
        std::array tasks{pool.run(meet), pool.run(meet)};
        pool.help();
        QVERIFY((tasks[0].get() == std::this_thread::get_id()) !=
                (tasks[1].get() == std::this_thread::get_id()));
    }

    void aFailureGoesToItsCallerAndThePoolGoesOn() {
        WorkerPool pool(1);
        auto failed = pool.run([] { throw std::bad_alloc(); });
        QCOMPARE(pool.run([] { return 7; }).get(), 7);
        QVERIFY_THROWS_EXCEPTION(std::bad_alloc, failed.get());
        QVERIFY(contains(failureText(std::bad_alloc()), "not enough free memory"));
        const std::system_error noThread(std::make_error_code(std::errc::resource_unavailable_try_again));
        QVERIFY(contains(failureText(noThread), "A thread could not be started"));
        QCOMPARE(failureText(Error("No such file.")), "No such file.");
    }

    void cancellingReachesTheTasksThatATaskStarts() {
        Progress progress;
        progress.cancel();
        WorkerPool pool(1);
        auto outer = pool.run([] { WorkerPool(1).run([] { CancellableWork::check(); }).get(); }, &progress);
        QVERIFY_THROWS_EXCEPTION(Cancelled, outer.get());
        QVERIFY_THROWS_NO_EXCEPTION(pool.run([] { CancellableWork::check(); }).get());
    }

    void aCgroupsSharedMemoryIsNoFileCache() {
        const auto memory = memoryWith({{"/proc/self/cgroup", "0::/\n"},
                                        {"/sys/fs/cgroup/memory.max", "9000\n"},
                                        {"/sys/fs/cgroup/memory.current", "7000\n"},
                                        {"/sys/fs/cgroup/memory.stat", "anon 3000\nfile 3500\nshmem 1500\n"}})
                                .value_or(CgroupMemory());
        QCOMPARE(memory.used, 7000);
        QCOMPARE(memory.fileCache, 2000);
    }

    void theLowestLimitOfACgroupAndThoseAboveItCounts() {
        QCOMPARE(limitWith({{"/proc/self/cgroup", "0::/slurm/job_7/step_0\n"},
                            {"/sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n"},
                            {"/sys/fs/cgroup/slurm/job_7/memory.max", "2147483648\n"},
                            {"/sys/fs/cgroup/slurm/memory.max", "8589934592\n"}}),
                 2'147'483'648U);
        QCOMPARE(limitWith({{"/proc/self/cgroup", "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/\n"},
                            {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n"}}),
                 536'870'912U);
        QCOMPARE(limitWith({{"/proc/self/cgroup", "0::/\n"}, {"/sys/fs/cgroup/memory.max", "max\n"}}),
                 std::nullopt);
        QCOMPARE(limitWith({}), std::nullopt);
    }
};

QTEST_APPLESS_MAIN(WorkersTest)
#include "workers_test.moc"
