"""Plants memory faults, and things that only look like them, for PyTorch's CUDA allocator on the stand-in."""

import collections
import contextlib
import ctypes
import gc
import inspect
import random
import time
import warnings

import torch
import torch._dynamo  # The quick start freezes what is alive at this import, and that must not be a test's.
from serving import serve
from torch import nn

KIB, MIB = 1 << 10, 1 << 20
warnings.simplefilter("ignore")
runtime = ctypes.CDLL(None)
streams = [None, torch.cuda.Stream(), torch.cuda.Stream()]
kept = []
may_fail = contextlib.suppress(torch.cuda.OutOfMemoryError)


def block(size):
    return torch.empty(int(size), dtype=torch.uint8, device="cuda")


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(4096))

    def forward(self, x):
        return torch.sigmoid(x * self.weight)


class Trainer:
    def __init__(self):
        self.model = nn.Sequential(*(Scale() for _ in range(4))).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.chance = random.Random(5)

    def step(self, rows):
        self.optimizer.zero_grad()
        output = self.model(torch.ones(rows, 4096, device="cuda"))
        output.sum().backward()
        self.optimizer.step()
        return output.detach()

    def run(self, steps, after_step=lambda step, output: None, rows=None):
        """Up to a gigabyte, with batches of very different sizes."""
        for step in range(steps):
            after_step(step, self.step(rows(step) if rows else self.chance.randrange(500, 6000)))


def retries(manner):
    """The first attempt is too large. The second would fit, but for what the first has left."""

    def halving(rows):
        try:
            trainer.step(rows)
        except torch.cuda.OutOfMemoryError:
            if rows > 9000:
                halving(9000)

    trainer, errors = Trainer(), []
    trainer.run(3)
    if manner == "by_recursion":
        return halving(30_000)
    for rows in (30_000, 28_000) if manner == "afresh" else (30_000, 9000):
        try:
            trainer.step(rows)
        except torch.cuda.OutOfMemoryError as error:
            errors += [error] * (manner == "with_errors_kept")
    errors.clear()


def validation_keeps_graphs(rows):
    trainer = Trainer()
    trainer.run(5)
    with may_fail:
        total = 0
        for _ in range(100):
            total += trainer.model(torch.ones(rows, 4096, device="cuda")).sum()


def empties_cache():
    Trainer().run(8, lambda *_: torch.cuda.empty_cache())


def keeps_pinned_copies():
    def keep(_, output):
        kept.append(output[:32].to("cpu", non_blocking=True))  # No other test leaves this size in the cache.
        time.sleep(0.04)

    Trainer().run(24, keep)


def reset(settings=""):
    """Back to an empty device."""
    torch.cuda.memory._record_memory_history(None)
    runtime.standin_hold_events(False)
    kept.clear()
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1.0)
    # PyTorch resets only some settings when it is given others.
    sticky = "expandable_segments:False,large_segment_size_mb:20,max_non_split_rounding_mb:20"
    with contextlib.suppress(RuntimeError):  # Older PyTorch does not know them all.
        torch.cuda.memory._set_allocator_settings(sticky)
    torch.cuda.memory._set_allocator_settings(settings)
    torch.cuda.reset_peak_memory_stats()
    torch.cuda.reset_accumulated_memory_stats()
    assert torch.cuda.memory_reserved() == 0
    record_history(clear_history=True, global_record_annotations=True)


def record_history(**options):
    known = inspect.signature(torch.cuda.memory._record_memory_history).parameters
    options = {name: value for name, value in options.items() if name in known}
    torch.cuda.memory._record_memory_history(stacks="python", **options)


def dump(path):
    torch.cuda.memory._dump_snapshot(path)


def counters():
    values = torch.cuda.memory_stats()
    return {"peak_reserved": values["reserved_bytes.all.peak"], "ooms": values["num_ooms"]}


def keep_copy(step, output):
    kept.append(torch.empty(150 * MIB, dtype=torch.uint8, device="cuda"))


def oom_leak():
    with may_fail:
        Trainer().run(100, keep_copy, rows=lambda _: 2000)


def oom_leak_fast():
    with may_fail:
        Trainer().run(100, lambda *_: kept.append(block(600 * MIB)), rows=lambda _: 2000)
    kept.clear()


def oom_leak_in_micro_batches():
    trainer = Trainer()
    with may_fail:
        for step in range(100):
            trainer.model(torch.ones(2000, 4096, device="cuda")).sum().backward()
            keep_copy(step, None)
            if step % 16 == 15:
                trainer.optimizer.step()


def oom_capacity_layer_by_layer():
    layers, x = [Scale().cuda() for _ in range(60)], torch.ones(3000, 4096, device="cuda")
    with may_fail:
        for layer in layers:
            x = layer(x)


def start_leaking():
    trainer = Trainer()
    trainer.run(60, lambda *_: kept.append(block(24 * MIB)), rows=lambda _: 1000)
    kept.insert(0, trainer)


def oom_leak_long_under_way():
    with may_fail:
        kept[0].run(100, lambda *_: kept.append(block(24 * MIB)), rows=lambda _: 1000)


def oom_capacity():
    with may_fail:
        Trainer().run(9, rows=lambda step: 2000 if step < 8 else 30_000)


def oom_fragmentation():
    large = [block(300 * MIB) for _ in range(6)]
    for index in range(6):
        large[index] = None
        kept.append(block(30 * MIB))
        large[index] = block(270 * MIB)
    del large
    with may_fail:
        block(600 * MIB)


def oom_private_pool():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        block(1400 * MIB)
    kept.append(graph)
    with may_fail:
        block(800 * MIB)


def oom_outside_torch():
    pointer = ctypes.c_void_p()
    runtime.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(1300 * MIB))
    with may_fail:
        Trainer().run(3, rows=lambda _: 6000)
    runtime.cudaFree(pointer)


def oom_garbage():
    gc.disable()
    with may_fail:
        for _ in range(20):
            cycle = [block(200 * MIB)]
            cycle.append(cycle)
            del cycle
    gc.enable()


def oom_failed_attempt():
    def attempt(layers):
        outputs = []
        for _ in range(layers):
            outputs.append(block(200 * MIB))

    try:
        attempt(12)
    except torch.cuda.OutOfMemoryError:
        with may_fail:
            attempt(6)


def stand_before_backward():
    kept.append(trainer := Trainer())
    trainer.step(100)
    kept.append(trainer.model(torch.ones(100, 4096, device="cuda")).sum())
    return torch.cuda.memory_allocated()


def allocate_beside_torch():
    """As a library does, through the runtime and through the driver's virtual memory."""
    pointer, handle = ctypes.c_void_p(), ctypes.c_uint64()
    pinned_on_first_device = (ctypes.c_int * 8)(1, 0, 1, 0)  # CUmemAllocationProp
    assert runtime.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(64 * MIB)) == 0
    assert (
        runtime.cuMemCreate(ctypes.byref(handle), ctypes.c_size_t(32 * MIB), pinned_on_first_device, 0) == 0
    )
    kept.extend([pointer, handle, block(3 * MIB)])


def free_beside_torch():
    runtime.cudaFree(kept[0])
    runtime.cuMemRelease(kept[1])


def pin_each_step(steps):
    """It makes no tensor in PyTorch's allocator for the CPU."""
    weight = nn.Parameter(torch.empty(9, device="cuda"))
    optimizer = torch.optim.SGD([weight], foreach=False)
    for _ in range(steps):
        weight.sin().backward(torch.empty_like(weight))
        optimizer.step()
        kept.append(torch.empty(MIB // 4, pin_memory=True))
        time.sleep(0.02)


def fill_second_gpu():
    kept.append(torch.empty(64 * MIB, device="cuda:1"))


def pin():
    """Gives whether a snapshot has pinned memory."""
    record_history(record_pinned_host_memory=True)
    kept.extend(torch.empty(MIB, pin_memory=True) for _ in range(3))
    return "host_segments" in torch.cuda.memory._snapshot()


def remember(step, output):
    kept.append(output[:2].clone())


def leak_small():
    Trainer().run(14, remember)


def leak_with_owners():
    history = {"<img src=x onerror=alert(1)>": []}
    kept.extend([history, trainer := Trainer()])
    trainer.run(14, lambda step, output: next(iter(history.values())).append(output[:64].clone()))


def leak_on_both_sides():
    Trainer().run(14, lambda step, output: kept.append((output[:64].clone(), torch.ones(2))))


def leak_now_and_then():
    Trainer().run(30, lambda step, output: step % 4 == 1 and remember(step, output))


def leak_late():
    Trainer().run(30, lambda step, output: step > 20 and remember(step, output))


def leak_by_concatenation():
    def extend(step, output):
        kept[0] = torch.cat([kept[0], output[:2]])

    kept.append(torch.ones(0, 4096, device="cuda"))
    Trainer().run(14, extend)


def leak_in_evaluation():
    trainer = Trainer()
    trainer.run(3)
    with torch.no_grad():
        for step in range(14):
            remember(step, trainer.model(torch.ones(100, 4096, device="cuda")))


def leak_without_modules():
    for step in range(20):
        remember(step, torch.ones(100, 4096, device="cuda").sin())


def healthy_warm_up():
    Trainer().run(16, lambda step, output: step < 8 and remember(step, output))


def healthy_queue():
    recent = collections.deque(maxlen=7)
    Trainer().run(20, lambda step, output: recent.append(output[: len(output) // 10].clone()))


def healthy_cache_by_shape():
    cache, chance = {}, random.Random(3)
    Trainer().run(30, lambda step, output: cache.setdefault(chance.randrange(9), output[:2].clone()))


def healthy_epochs():
    Trainer().run(29, lambda step, output: kept.clear() if step % 10 == 0 else remember(step, output))


def healthy_unfreezing():
    trainer = Trainer()
    trainer.model = nn.Sequential(*(Scale() for _ in range(12))).cuda().requires_grad_(False)
    trainer.optimizer = torch.optim.Adam(trainer.model.parameters())
    for layer in trainer.model:
        layer.requires_grad_(True)
        trainer.step(100)


def healthy_curriculum():
    Trainer().run(16, rows=lambda step: 500 + 100 * step)


def start_training():
    """Fills a long queue, whose blocks are then older than a recording."""
    trainer, recent = Trainer(), collections.deque(maxlen=40)
    kept.append(lambda steps: trainer.run(steps, lambda step, output: recent.append(output[:2].clone())))
    kept[0](40)


def go_on_training(steps):
    kept[0](steps)


def leak_for(seconds):
    trainer, deadline = Trainer(), time.monotonic() + seconds
    while time.monotonic() < deadline:
        remember(0, trainer.step(2000))
        time.sleep(0.05)


def traced_backward():
    with torch.autograd.detect_anomaly(check_nan=False):
        trainer = Trainer()
        trainer.step(100)
    kept.append(trainer)


def retry():
    for size in (1000, 1100, 1200):
        block(size * MIB)


def hold_frees():
    runtime.standin_hold_events(True)
    for _ in range(5):
        block(100 * MIB).record_stream(streams[1])


def churn(seed, most_alive, fraction=1.0):
    """Random blocks on three streams, some of which another stream uses for a while."""
    chance, blocks = random.Random(seed), []
    torch.cuda.set_per_process_memory_fraction(fraction)
    with may_fail:
        for _ in range(2500):
            if chance.random() < 0.05:
                runtime.standin_hold_events(chance.random() < 0.5)
            if len(blocks) > chance.randrange(most_alive):
                victim = blocks.pop(chance.randrange(len(blocks)))
                if chance.random() < 0.1:
                    victim.record_stream(chance.choice(streams[1:]))
                del victim
                continue
            with torch.cuda.stream(chance.choice(streams)):
                blocks.append(block(2 ** chance.uniform(8, 27)))
            if chance.random() < 0.001:
                torch.cuda.empty_cache()
    return counters()


reset()


def error_of(name):
    """What Python prints when that scenario's error is not caught."""
    import traceback
    import unittest.mock

    printed = []

    @contextlib.contextmanager
    def noting():
        try:
            yield
        except torch.cuda.OutOfMemoryError:
            printed.append(traceback.format_exc())

    with unittest.mock.patch.dict(globals(), may_fail=noting()):
        globals()[name]()
    return printed[0]


def summary_after_a_peak():
    block(900 * MIB)
    kept.append(block(300 * MIB))
    return torch.cuda.memory_summary()


serve(globals())
