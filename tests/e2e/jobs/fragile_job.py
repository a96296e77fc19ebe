"""Does the things that an attach could harm. It knows nothing of vramscope."""

import atexit
import ctypes
import gc
import os
import signal
import sys
import threading
import time

import torch
from serving import serve
from torch import nn

torch.set_num_threads(1)
kept = []
model = nn.Sequential(nn.Linear(8, 8))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def step():
    nn.MSELoss()(model(torch.ones(8)), torch.ones(8)).backward()  # A new module each time.
    optimizer.step()


def wait_for_word(*_):
    os.write(1, b"{}\n")
    os.read(0, 100)


def in_child(name):
    """Gives the child's pid, and then its exit status. In between, it answers once and waits for a line."""
    if (child := os.fork()) == 0:
        os.write(1, b"%d\n" % os.getpid())
        globals()[name]()
        sys.exit(7)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def pause_in_exit_handler():
    kept.append([[number] for number in range(1_000_000)])
    atexit.register(wait_for_word)


def pause_while_modules_are_freed():
    class Pause:
        def __del__(self, write=os.write, read=os.read):
            write(1, b"{}\n")
            read(0, 100)

    kept.append(Pause())


def pause_in_the_c_librarys_exit():
    """The handlers run newest first, after Python has gone."""
    libc = ctypes.CDLL(None)
    for function, argument in [(libc.getchar, None), (libc.fflush, None), (libc.puts, libc.strdup)]:
        if argument:
            argument.restype = ctypes.c_void_p
        libc["__cxa_atexit"](function, ctypes.c_void_p(argument(b"{}") if argument else None), None)


def fork_beside_new_threads(count):
    """Each new thread copies PyTorch's callbacks under a mutex. Gives the number of children that hung."""
    hung = 0
    for _ in range(count):
        threads = [threading.Thread(target=torch.ones, args=(3,)) for _ in range(4)]
        for thread in threads:
            thread.start()
        if (child := os.fork()) == 0:
            signal.alarm(10)
            torch.ones(3)
            os._exit(0)
        hung += os.waitpid(child, 0)[1] != 0
        for thread in threads:
            thread.join()
        if hung:
            break
    return hung


def use_threads(count):
    for _ in range(count):
        thread = threading.Thread(target=model, args=(torch.ones(8),))
        thread.start()
        thread.join()


def allocate_through_python(count):
    """As vLLM's allocator does, this one takes the GIL while PyTorch holds its allocator's mutex."""
    runtime = ctypes.CDLL(None)

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
    def allocate(size, _device, _stream):
        address = ctypes.c_void_p()
        runtime.cudaMalloc(ctypes.byref(address), ctypes.c_size_t(size))
        time.sleep(0.02)
        return address.value

    addresses = [ctypes.cast(function, ctypes.c_void_p).value for function in (allocate, runtime.cudaFree)]
    allocator = torch._C._cuda_customAllocator(*addresses)
    pool = torch.cuda.MemPool(allocator)
    with torch.cuda.use_mem_pool(pool):
        kept.extend(
            [
                allocate,
                allocator,
                pool,
                [torch.empty(10 << 20, dtype=torch.uint8, device="cuda") for _ in range(count)],
            ]
        )
    return torch.cuda.memory_allocated()


def start_cuda():
    torch.cuda.init()
    return hasattr(torch.cuda, "use_mem_pool")


def fill_heap(tensors, objects):
    gc.disable()  # Its pauses are the job's own.
    kept.append([torch.empty(4) for _ in range(tensors)])
    kept.append([[] for _ in range(objects)])
    gc.collect()


def longest_stall():
    """Steps until a line comes. A stall is time in which this thread slept and another worked, so that a busy
    machine makes none. SIGUSR1 makes a module that lasts."""
    signal.signal(signal.SIGUSR1, lambda *_: kept.append(nn.ReLU()) or kept[-1](torch.ones(1)))
    stop = threading.Thread(target=sys.stdin.readline)
    stop.start()
    statistics = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def clocks():
        waited_for_a_core = int(os.pread(statistics, 100, 0).split()[1]) / 1e9
        own = time.thread_time()
        return time.monotonic() - own - waited_for_a_core, time.process_time() - own

    longest, before = 0, clocks()
    while stop.is_alive():
        step()
        sum(range(50_000))  # The GIL is never free, and yet the recording stays small.
        after = clocks()
        longest, before = max(longest, min(after[0] - before[0], after[1] - before[1])), after
    return longest


step()
serve(globals())
