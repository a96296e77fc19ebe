"""Holds tensors in every way that a census must see through. Each has a size of its own, in KiB."""

import collections
import dataclasses
import functools
import gc
import itertools
import multiprocessing
import queue
import sys
import threading
import time
import types
import weakref

import numpy
import random_graphs
import torch
import torch._dynamo  # The quick start freezes what is alive at this import, and that must not be a test's.
from serving import serve
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.set_num_threads(1)
calls = collections.Counter()  # Of code that a census must not run.
BUILT_IN = None


def kib(size, **options):
    return torch.ones(size * 256, **options)


def reset():
    for name in set(globals()) - BUILT_IN:
        del globals()[name]
    Settings.table = sys.last_traceback = None
    cached.cache_clear()
    random_graphs.clear()
    calls.clear()
    gc.enable()
    gc.collect()


class Record:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)


@dataclasses.dataclass(slots=True)
class Slotted:
    tensor: torch.Tensor


class Transition(collections.namedtuple("Transition", "action state")):
    pass


class Settings:
    table = None


class Nosy(dict):
    """Counts every way in which it could be asked about itself."""

    def _count(self, *_):
        calls["nosy"] += 1
        raise RuntimeError

    __getattr__ = __iter__ = __len__ = __repr__ = __getitem__ = items = values = _count
    __dict__ = __class__ = property(_count)


class Wrapper(torch.Tensor):
    """As DTensor is made."""

    __slots__ = ["_local"]

    def __new__(cls, local):
        wrapper = torch.Tensor._make_wrapper_subclass(cls, local.shape)
        wrapper._local = local
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, *_, **__):
        calls["dispatch"] += 1

    @classmethod
    def __torch_function__(cls, *_, **__):
        calls["function"] += 1


class Saves(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(kib(23))
        context.extra = kib(24)
        return x.sum()


@functools.cache
def cached(size):
    return kib(size)


def fail(size):
    big = kib(size)
    raise ValueError(big.shape)


def wait_with(event):
    waiting, untracked = kib(17), {"array": kib(42).numpy()}
    event.wait()
    return waiting, untracked


def unpack(packed):
    calls["unpack"] += 1
    return packed[0]


def plant_traceback(size=16):
    try:
        fail(size)
    except ValueError as error:
        sys.last_traceback = error.__traceback__
        len(sys.last_traceback.tb_next.tb_frame.f_locals)  # As IPython does. Before 3.13 it leaves a copy.


def plant_paths():
    def closing(captured):
        return lambda: captured

    def produce():
        batch = kib(8)
        yield batch.shape

    def recompute(x):
        calls["forward"] += 1
        return x.exp().sum()

    generator = produce()
    next(generator)
    Settings.table = kib(9)
    cached(10)
    leaf = torch.ones(1, requires_grad=True)
    with torch.autograd.graph.saved_tensors_hooks(lambda tensor: [tensor.detach()], unpack):
        packed = (leaf * kib(25)).sum()
    checkpointed = checkpoint(recompute, leaf + kib(26), use_reentrant=False)
    with_gradient = torch.ones(1).expand(19 * 256).requires_grad_()
    with_gradient.grad = kib(19)
    annotated = torch.ones(1)
    annotated.note = kib(28)
    chain = None
    for _ in range(100):
        chain = Record(next=chain, value=kib(1))
    objects = numpy.empty((2, 2), dtype=object)
    objects[0, 0], objects[1, 0] = {"obs": kib(19)}, {"obs": kib(19)}
    changed = leaf + torch.ones(1)
    changed[:1].mul_(kib(39)[:1])
    per_thread = threading.local()
    per_thread.buffer = kib(47)
    doubled = (kib(48).numpy(),)
    for _ in range(64):  # It has 2 ** 64 paths.
        doubled = (doubled[0], doubled, doubled)
    release = threading.Event()
    thread = threading.Thread(target=wait_with, args=[release], daemon=True)
    thread.start()
    globals().update(
        plain=kib(1),
        trainer=Record(callbacks=[None, None, Record(history={"probs": [kib(2), kib(2)], "ids": kib(3)})]),
        slotted=Slotted(kib(4)),
        by_number={-7: kib(5)},
        by_text={"a prompt that is far too long to be a name, and may be private": kib(6)},
        closure=closing(kib(7)),
        generator=generator,
        partial=functools.partial(print, kib(11)),
        recent=collections.deque([kib(6), kib(6)], maxlen=5),
        table={f"image {i}": kib(1) for i in range(13)},
        nosy=Nosy(key=kib(14)),
        array=kib(15).numpy(),
        first_row=kib(18).view(-1, 8)[0],
        with_gradient=with_gradient,
        wrapper=Wrapper(kib(20)),
        loss=(leaf * kib(21)).sum(),
        indexed=leaf[torch.zeros(22 * 128, dtype=torch.long)].sum(),
        custom=Saves.apply(leaf),
        packed=packed,
        checkpointed=checkpointed,
        storage=kib(27).untyped_storage(),
        annotated=annotated,
        node=(leaf * kib(29)).sum().grad_fn,
        twice=[shared := kib(30), shared],
        both=(held_twice := kib(31)),
        also=[[held_twice]],
        best=kib(43).view(-1, 1).max(1),
        results=[{"id": i, "logits": kib(22).numpy()[1:]} for i in range(2)],
        pair=(1, ("label", kib(45).numpy())),
        replay=[Transition(0, kib(23)) for _ in range(2)],
        per_thread=per_thread,
        doubled=doubled,
        dataset=[(str(i), i) for i in range(1000)],
        chain=chain,
        objects=objects,
        changed=changed,
        namespace=types.SimpleNamespace(field=kib(40)),
        markup={"<img src=x onerror=alert(1)>\x1b[2J": kib(32)},
        sparse=torch.sparse_coo_tensor(
            torch.zeros(1, 11 * 256, dtype=torch.long), kib(11), [1], check_invariants=True
        ),
        borrowed=torch.frombuffer(bytearray(34 << 10), dtype=torch.uint8),
        _release=Record(event=release, ends=weakref.finalize(generator, release.set)),
    )
    gc.collect()
    gc.disable()
    dead = Record(tensor=kib(35))
    dead.itself = dead
    globals()["_dead"] = weakref.ref(dead)
    calls.clear()


def plant_many_names():
    globals()["store"] = Record(**{f"field_{i}_of_many": kib(64) for i in range(300)})


def set_aside():
    globals()["earlier"] = globals().pop("kept")


def share_what_is_kept():
    globals()["unrelated_name"] = [[[list(globals()["kept"])]]]


def plant_behind_data():
    globals()["rows"] = [*((str(i), i) for i in range(1000)), ("last", kib(49).numpy())]
    gc.collect()


def what_was_disturbed():
    return {**calls, **({} if globals()["_dead"]() else {"collected": 1})}


def new_model():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, 64))
    globals().update(model=model, optimizer=torch.optim.AdamW(model.parameters(), foreach=False))


def plant_training():
    """Stands between a second forward pass and its backward pass."""
    new_model()
    step(clears=False)
    globals()["loss"] = globals()["model"](torch.ones(512, 64)).pow(2).mean()


def step(clears=True):
    model, optimizer = globals()["model"], globals()["optimizer"]
    out = model(torch.randn(128, 64))
    loss = out.pow(2).mean()
    loss.backward()
    optimizer.step()
    if clears:
        optimizer.zero_grad()
    return out, loss


def keep_error(errors, out):
    try:
        scratch = out.detach() * 2
        raise ValueError(scratch.shape)
    except ValueError as error:
        errors.append(error)


def make_garbage():
    record = {"tensor": kib(256)}
    record["self"] = record


def add_loss(total, loss):
    for _ in range(100):
        loss = loss + 0
    total[0] = total[0] + loss


def keep_both(kept, out, loss):
    for container, part in ((kept.outputs, out), (kept.halves, out[:64]), (kept.latest, out)):
        container.append(part.detach().clone())
    del kept.latest[:-6]


def keep_by_key(kept, out, loss):
    for key in ("loss", "accuracy", "recall"):
        kept[key].append(out.detach().clone())


def add_hook(kept, out, loss):
    seen = out.detach()
    globals()["model"].register_forward_hook(lambda *_: seen.numel() and None)


def smooth(recent, out, loss):
    recent.append(0.9 * recent[-1] + globals()["model"](torch.ones(128, 64)).sum())


def new_logs():
    return {f"metric {i}": collections.deque(maxlen=500) for i in range(10)} | {"all": []}


def log(logs, out, loss):
    for key, values in logs.items():
        values.append(out.detach().clone() if key == "all" else loss.detach().clone())


def log_evenly(logs, out, loss):
    for values in logs.values():
        values.append(out.detach().clone())


def suspend(kept, out, loss):
    def handle(reply):
        yield reply

    kept.append(handle(out.detach()))


def keep_rarely(kept, out, loss):
    calls["steps"] += 1
    if calls["steps"] % 20 == 0:
        kept.append(kib(4096))


class CachingDataset(torch.utils.data.IterableDataset):
    def __init__(self, size):
        self.size, self.cache = size, []

    def __iter__(self):
        while True:
            self.cache.append(b"x" * self.size)
            yield 0


def load_from_worker(size):
    loader = torch.utils.data.DataLoader(CachingDataset(size), num_workers=1, multiprocessing_context="fork")
    return iter(loader)


KEEPERS = {
    "smoothed": (lambda: collections.deque([0], maxlen=5), smooth),
    "logs": (new_logs, log),
    "even logs": (new_logs, log_evenly),
    "attributes": (Record, lambda kept, out, loss: setattr(kept, f"out_{len(vars(kept))}", out.detach())),
    "generators": (list, suspend),
    "rarely": (list, keep_rarely),
    "huge deque": (
        lambda: collections.deque(maxlen=1 << 30),
        lambda kept, out, loss: kept.append(out.detach()),
    ),
    "caching worker": (lambda: load_from_worker(2 << 20), lambda kept, out, loss: next(kept)),
    "plain worker": (lambda: load_from_worker(0), lambda kept, out, loss: next(kept)),
    "keys": (lambda: collections.defaultdict(list), keep_by_key),
    "hooks": (list, add_hook),
    "two": (lambda: Record(outputs=[], halves=[], latest=[]), keep_both),
    "list": (list, lambda kept, out, loss: kept.append(out.detach())),
    "graph": (list, lambda kept, out, loss: kept.append(globals()["model"](torch.ones(128, 64)).sum())),
    "errors": (list, lambda kept, out, loss: keep_error(kept, out)),
    "views": (list, lambda kept, out, loss: kept.append(out.detach()[0])),
    "deque": (lambda: collections.deque(maxlen=500), lambda kept, out, loss: kept.append(out.detach())),
    "queue": (lambda: queue.Queue(500), lambda kept, out, loss: kept.put(out.detach())),
    "cycles": (list, lambda kept, out, loss: make_garbage()),
    "sum": (lambda: [0], lambda kept, out, loss: add_loss(kept, loss)),
    "bytes": (list, lambda kept, out, loss: kept.append(b"x" * (1 << 20))),
    "bytes and losses": (list, lambda kept, out, loss: kept.append((b"x" * (1 << 20), loss.detach()))),
    "borrowed": (
        list,
        lambda kept, out, loss: kept.append(torch.frombuffer(bytearray(1 << 16), dtype=torch.uint8)),
    ),
    "nothing": (list, lambda kept, out, loss: None),
}


def train(keeper, steps, pause=0):
    make, keep = KEEPERS[keeper]
    if "kept" not in globals():
        new_model()
        globals()["kept"] = make()
    if keeper == "cycles":
        gc.disable()
    for _ in range(steps):
        keep(globals()["kept"], *step())
        time.sleep(pause)


class Trainers:
    """Each thread has a generator of its own, so their order does not matter."""

    def __init__(self, steps):
        torch.manual_seed(0)
        self.steps, self.losses = steps, [[], [], []]
        self.threads = [
            threading.Thread(target=self.run, args=[seed, self.new_model()]) for seed in range(len(steps))
        ]
        for thread in self.threads:
            thread.start()

    @staticmethod
    def new_model():
        return nn.Sequential(*(nn.Sequential(nn.Linear(32, 32), nn.GELU()) for _ in range(6)))

    def run(self, seed, model):
        generator = torch.Generator().manual_seed(seed)
        optimizer = torch.optim.AdamW(model.parameters())
        for done in itertools.count():
            if done >= self.steps[seed]:
                return
            x = torch.randn(32, 32, generator=generator, requires_grad=True)
            loss = checkpoint(model, x, use_reentrant=False, preserve_rng_state=False)[:, 1:].pow(2).mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            self.losses[seed].append(loss.item().hex())

    def join(self):
        for thread in self.threads:
            thread.join()
        return self.losses


def start_threads():
    globals()["trainers"] = Trainers([1 << 60] * 3)


def threads_had_the_same_losses_undisturbed():
    globals()["trainers"].steps = [0] * 3
    losses = globals()["trainers"].join()
    return all(losses) and Trainers([len(each) for each in losses]).join() == losses


def hide_in_native_code():
    globals()["holder"] = torch._C.ScriptList([kib(41)])


def reveal():
    globals()["revealed"] = globals()["holder"][0]


def hang():
    held = kib(37)
    sys.stdin.readline()
    return held.numel()


def hold(mebibytes, is_ready, is_done):
    held = b"x" * (mebibytes << 20)
    is_ready.release()
    is_done.wait()
    return held


def plant_workers(count, mebibytes):
    context = multiprocessing.get_context("fork")
    is_ready, is_done = context.Semaphore(0), context.Event()
    workers = [
        context.Process(target=hold, args=[mebibytes, is_ready, is_done], daemon=True) for _ in range(count)
    ]
    for worker in workers:
        worker.start()
        is_ready.acquire()
    globals()["table"] = table = kib(30 << 10)
    weakref.finalize(table, is_done.set)


def run_out_of_memory():
    working = kib(36)
    try:
        torch.empty(1 << 48)
    except RuntimeError:
        return working.numel()


def plant_at_random(seed):
    globals().update(random_graphs.build(seed))


def bytes_freed_by(paths):
    return [random_graphs.bytes_freed_by(globals(), path) for path in paths]


BUILT_IN = set(globals())
serve(globals())
