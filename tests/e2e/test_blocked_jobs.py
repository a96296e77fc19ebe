"""Loading the agent goes unnoticed, whatever the job is waiting for or in the middle of."""

import contextlib
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    BUILD,
    JOB_PYTHON,
    JOBS,
    PATIENCE,
    Child,
    job_command,
    read_line,
    summary_of,
    vramscope,
    wait_until,
)

AGENT = BUILD / "lib/libvramscope-agent.so"
WAITS = ["read", "sleep", "select", "poll", "join", "mutex", "flock", "open"]
GIVE_EINTR = ["epoll_wait", "pythons_epoll", "sigtimedwait", "semop", "recv_with_timeout"]
TRANSFERS = ["write", "writev", "send", "sendmsg", "sendfile", "recv_all", "recvmsg_all"]
TRANSFERS += ["write_whose_reader_leaves", "write_until_a_signal"]


def injection(pid, library=AGENT):
    return [BUILD / "bin/vramscope-inject", str(pid), library]


def inject(pid, library=AGENT):
    """Returns why it was refused, if it was."""
    done = subprocess.run(injection(pid, library), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == (1 if done.stderr else 0), done.stderr
    return done.stderr


def has_agent(pid):
    return AGENT.name in Path(f"/proc/{pid}/maps").read_text()


def wait_until_blocked(pid):
    """Or dead, for the caller to find."""
    wait_until(lambda: Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] in "SDZ")


@contextlib.contextmanager
def running(script, case, status, env=None):
    with Child(job_command(script, case), env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert read_line(job.process.stdout) == "ready\n"
        yield job
        job.process.stdin.close()
        assert job.process.wait(PATIENCE) == status


@contextlib.contextmanager
def blocked(case):
    with running("blocked_job.py", case, status=0) as job:
        wait_until_blocked(job.pid)
        yield job


def library_that_runs(statements, folder):
    """While it is being loaded."""
    source = f"""
        #include <sys/stat.h>
        #include <unistd.h>
        void vramscope_agent_start(void) {{}}
        __attribute__((constructor)) static void on_load(void) {{ {statements} }}"""
    path = folder / "library.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", path], input=source, text=True, check=True)
    return path


@pytest.mark.parametrize("case", WAITS + GIVE_EINTR + TRANSFERS)
def test_a_blocked_call_ends_as_if_nothing_had_happened(case):
    with blocked(case) as job:
        for _ in range(2):  # The second finds the thread where the first has left it.
            assert inject(job.pid) == ""
            wait_until_blocked(job.pid)
        assert has_agent(job.pid)


@pytest.fixture(scope="module")
def borrowed(tmp_path_factory):
    program = tmp_path_factory.mktemp("borrowed") / "job"
    subprocess.run(["cc", "-O2", "-march=native", JOBS / "borrowed_job.c", "-o", program], check=True)

    @contextlib.contextmanager
    def run(case):
        with Child([program, case], stdout=subprocess.PIPE) as job:
            assert read_line(job.process.stdout) == "ready\n"
            yield job
            assert job.process.wait(PATIENCE) == 0

    return run


def test_a_sleep_ends_when_it_would_have(borrowed):
    with borrowed("sleep") as job:
        wait_until_blocked(job.pid)
        time.sleep(1)
        assert inject(job.pid) == ""
        wait_until_blocked(job.pid)
        job.process.send_signal(signal.SIGUSR1)


@pytest.mark.parametrize("call", ["read", "epoll_wait", "write"])
def test_a_signal_that_comes_during_the_stop_ends_the_call(borrowed, call):
    with borrowed(call) as job:
        wait_until_blocked(job.pid)
        refusal = inject(job.pid)
        assert refusal == "" or refusal.startswith("it has ended"), refusal


@pytest.mark.parametrize(("case", "times"), [("vectors", 3), ("handlers", 40)])
def test_a_busy_thread_keeps_its_state(borrowed, case, times):
    with borrowed(case) as job:
        for _ in range(times):
            assert inject(job.pid) == ""
        job.process.send_signal(signal.SIGUSR1)


def for_the_other_processor(library, copy):
    """Only by what its header says. Returns that processor's name."""
    image = bytearray(library.read_bytes())
    image[18], name = {62: (183, "aarch64"), 183: (62, "x86-64")}[image[18]]
    copy.write_bytes(image)
    return name


def test_an_agent_for_another_processor_is_refused(tmp_path):
    name = for_the_other_processor(AGENT, tmp_path / "agent.so")
    with blocked("read") as job:
        assert f"agent.so is for {name}" in inject(job.pid, tmp_path / "agent.so")


def test_a_job_under_an_emulator_is_refused(tmp_path):
    """An emulator maps the glibc of its program as data."""
    libc = re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    name = for_the_other_processor(Path(libc), tmp_path / "libc.so.6")
    source = "import mmap, sys; file = open(sys.argv[1]); libc = mmap.mmap(file.fileno(), 0, prot=1)\n"
    source += "print(flush=True); sys.stdin.read()"
    command = [JOB_PYTHON, "-c", source, tmp_path / "libc.so.6"]
    with Child(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        read_line(job.process.stdout)
        assert f"it is a program for {name} under an emulator" in inject(job.pid)


def test_pythons_timeout_does_not_begin_afresh():
    def milliseconds_left():
        wait_until_blocked(job.pid)
        return int(Path(f"/proc/{job.pid}/syscall").read_text().split()[4], 16)

    with blocked("pythons_epoll") as job:
        before = milliseconds_left()
        assert inject(job.pid) == ""
        assert milliseconds_left() < before


@pytest.mark.parametrize("case", ["vfork", "splice_beside_a_thread"])
def test_another_thread_is_used(case):
    with blocked(case) as job:
        assert inject(job.pid) == ""
        assert has_agent(job.pid)


@pytest.mark.parametrize("case", ["write", "mutex"])
def test_a_blocked_job_is_recorded(case, out):
    with blocked(case) as job:
        vramscope("attach", job.pid, "-o", out, "--duration", 0.05)
    assert summary_of(out)["pid"] == job.pid


def test_a_vfork_child_is_not_mistaken_for_the_job():
    """It has the job's command line and memory."""
    with running("blocked_job.py", "vfork", status=0) as job:
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
        wait_until(lambda: len(children.read_text().split()) == 2)
        with Child(injection(children.read_text().split()[1]), stderr=subprocess.DEVNULL) as injector:
            time.sleep(0.3)
            assert not has_agent(job.pid)
            job.process.stdin.close()
            assert injector.process.wait(PATIENCE) in (0, 1)


def test_no_child_is_forked_in_the_middle_of_dlopen(tmp_path):
    library = library_that_runs("umask(077); usleep(100000); umask(0);", tmp_path)
    with running("restless_job.py", "forking", status=7) as job:
        assert inject(job.pid, library) == ""


def test_a_fork_does_not_wait_for_ever_for_dlopen(tmp_path):
    library = library_that_runs('write(1, "loading\\n", 8); for (;;) pause();', tmp_path)
    with (
        running("restless_job.py", "forking_on_demand", status=7) as job,
        Child(injection(job.pid, library), stderr=subprocess.DEVNULL),
    ):
        assert read_line(job.process.stdout) == "loading\n"


def test_a_starting_job_gets_no_thread_until_its_libraries_are_initialised(tmp_path):
    count_threads = 'struct stat task; stat("/proc/self/task", &task); if (task.st_nlink != 3) _exit(1);'
    library = library_that_runs(f'write(1, "ready\\n", 6); usleep(300000); {count_threads}', tmp_path)
    with running("restless_job.py", "forking_on_demand", 7, {"LD_PRELOAD": str(library)}) as job:
        assert inject(job.pid) == ""


def test_a_job_that_keeps_calling_exec_survives():
    with running("restless_job.py", "execing", status=7) as job:
        refusals = {inject(job.pid) for _ in range(100)}
    assert all("another program" in refusal for refusal in refusals - {""}), refusals


def test_an_exiting_job_keeps_its_status():
    chance = random.Random(0)
    for _ in range(20):
        with running("restless_job.py", "forking", status=7) as job:
            with Child(injection(job.pid), stderr=subprocess.PIPE) as injector:
                time.sleep(chance.uniform(0, 0.004))
                job.process.stdin.close()
                refusal = injector.process.stderr.read().decode()
            assert refusal == "" or refusal.startswith("it has ended"), refusal
