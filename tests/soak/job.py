"""A job for the soak. It takes a plan as a line of JSON, works until another line comes, and ends as planned.

`job.py --server` imports PyTorch once, and then forks such a job for each plan.
"""

import atexit
import ctypes
import hashlib
import json
import os
import random
import select
import signal
import sys
import threading
import time

libc = ctypes.CDLL(None, use_errno=True)
DATA = bytes(range(256)) * 1024


def say(*words):
    os.write(1, json.dumps(words).encode() + b"\n")


def read_line():
    """Without a buffer, which would take what is meant for a child."""
    line = b""
    while (byte := os.read(0, 1)) not in (b"", b"\n"):
        line += byte
    return line


def end_with_parent():
    """So that a soak that is killed leaves no hung job behind."""
    libc.prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG


def in_child(function):
    if (child := os.fork()) == 0:
        try:
            end_with_parent()
            signal.alarm(30)
            function()
            os._exit(0)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
    return child


def finish(child):
    status = os.waitpid(child, 0)[1]
    assert status == 0, f"a child ended with {os.waitstatus_to_exitcode(status)}"


def compute():
    """In PyTorch if the job has it, and otherwise in malloc."""
    if "torch" not in sys.modules:
        return hashlib.sha256(b"".join(DATA[: 600 + size] for size in range(1000))).hexdigest()
    import torch

    chance = torch.Generator().manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Tanh())
    for parameter in model.parameters():
        parameter.data.normal_(generator=chance)
    for _ in range(2):
        loss = model(torch.randn(4, 16, generator=chance)).square().mean()
        loss.backward()
        for parameter in model.parameters():
            parameter.data -= parameter.grad
    return loss.item().hex()


def work(expected):
    assert compute() == expected, "the result has changed"


def threads(expected):
    team = [threading.Thread(target=work, args=[expected]) for _ in range(3)]
    for thread in team:
        thread.start()
    for thread in team:
        thread.join()
        # join() returns before MKL has cleaned up, under a lock that a fork would leave locked for ever.
        while os.path.exists(f"/proc/self/task/{thread.native_id}"):
            time.sleep(0.0002)


def fork(expected):
    def take_the_locks_that_a_parent_may_have_left():
        ctypes.CDLL("libresolv.so.2")
        threads(expected)

    finish(in_child(take_the_locks_that_a_parent_may_have_left))


def spawn(_):
    finish(os.posix_spawnp("true", ["true"], os.environ))


def write(_):
    reader, writer = os.pipe()

    def read_slowly():
        os.close(writer)
        time.sleep(0.02)
        with open(reader, "rb") as stream:
            assert stream.read() == DATA, "the data has changed"

    child = in_child(read_slowly)
    written = os.write(writer, DATA)
    os.close(writer)
    os.close(reader)
    assert written == len(DATA), f"a write ended after {written} bytes"
    finish(child)


def wait(_):
    """Through ctypes, because Python would retry."""
    with select.epoll() as poller:
        result = libc.epoll_wait(poller.fileno(), ctypes.create_string_buffer(16), 1, 10)
    assert result == 0 == libc.usleep(10_000), os.strerror(ctypes.get_errno())


def signals(expected):
    signal.signal(signal.SIGVTALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.001, 0.001)
    work(expected)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def end(ending, status):
    if ending == "_exit":
        os._exit(status)
    if ending == "C exit":
        libc.exit(status)
    if ending == "exec":
        os.execv(sys.executable, [sys.executable, "-S", "-c", f"raise SystemExit({status})"])
    if ending == "slow exit":
        end.heap = [[number] for number in range(100_000)]
        atexit.register(time.sleep, 0.05)
    sys.exit(status)


def import_torch():
    import torch

    torch.set_num_threads(1)


def follow(plan):
    if plan["imports_torch"]:
        import_torch()
    chance, expected = random.Random(plan["seed"]), compute()
    while not select.select([0], [], [], 0)[0]:
        globals()[chance.choice(plan["activities"])](expected)
    read_line()
    work(expected)
    say("done")
    end(plan["ending"], plan["status"])


def serve():
    import_torch()
    compute()
    while line := read_line():
        if (child := os.fork()) == 0:
            end_with_parent()
            allow_any_tracer()
            say("started", os.getpid())
            follow(json.loads(line))
        say("ended", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def allow_any_tracer():
    libc.prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, for Yama.


end_with_parent()
if sys.argv[1:] == ["--server"]:
    serve()
allow_any_tracer()
follow(json.loads(read_line()))
