"""Seeded tangles of containers and tensors, and what deleting a path in one really frees."""

import ast
import collections
import gc
import os
import random
import re

import torch
from torch.multiprocessing.reductions import StorageWeakRef

storages = []  # Weak references, each with its bytes.
STEP = re.compile(r"\.(\w+)…?|\[(\*|-?\d+|'\w*')\]…?| → closure (\w+)…?| → (autograd graph)")


class Box:
    pass


class Slots:
    __slots__ = ("a", "b", "c", "d")


def clear():
    storages.clear()


def new_tensor(chance, **options):
    tensor = torch.ones(chance.randint(2, 4000), **options)
    storages.append((StorageWeakRef(tensor.untyped_storage()), tensor.nbytes))
    return tensor


def new_leaf(chance, tensors):
    kind = chance.choice(["plain", "plain", "plain", "view", "alias", "gradient", "graph"])
    if kind in ("view", "alias") and tensors:
        other = chance.choice(tensors).detach()
        return other.view(-1)[:1] if kind == "view" else other
    if kind == "graph":
        weight = new_tensor(chance, requires_grad=True)
        factor = chance.choice(tensors).detach() if tensors and chance.random() < 0.3 else new_tensor(chance)
        result = (weight[:, None] * factor.view(-1)[:2]).sum()
        storages.append((StorageWeakRef(result.untyped_storage()), result.nbytes))
        return result
    tensor = new_tensor(chance)
    if kind == "gradient":
        tensor.grad = torch.ones_like(tensor)
        storages.append((StorageWeakRef(tensor.grad.untyped_storage()), tensor.nbytes))
    return tensor


def closure():
    a = b = c = d = None
    return lambda: (a, b, c, d)


def put(chance, holder, value):
    name = chance.choice("abcd")
    if isinstance(holder, list | collections.deque):
        holder.append(value)
    elif isinstance(holder, dict):
        holder[chance.choice([name, chance.randrange(5), f"key{chance.randrange(30)}"])] = value
    elif callable(holder):
        holder.__closure__["abcd".index(name)].cell_contents = value
    else:
        setattr(holder, name, value)


def build(seed):
    """Gives the globals. With an odd seed, some containers are in several others, or in themselves."""
    chance = random.Random(seed)
    kinds = [list, dict, collections.OrderedDict, collections.deque, Box, Slots, closure]
    holders = [chance.choice(kinds)() for _ in range(40)]
    roots = {f"root{i}": holder for i, holder in enumerate(holders[:6])}
    for index in range(6, len(holders)):
        put(chance, chance.choice(holders[:index]), holders[index])
    for _ in range(6 * (seed % 2)):
        put(chance, chance.choice(holders), chance.choice(holders))
    tensors = []
    for _ in range(90):
        tensors.append(new_leaf(chance, tensors))
        for _ in range(chance.choice([1, 1, 1, 1, 2])):
            put(chance, chance.choice(holders), tensors[-1])
    del holders, tensors
    gc.collect()
    return roots


def references_in(holder, step):
    """For each reference that the step matches: its target, and a function that deletes it."""
    attribute, key, variable, graph = step
    if graph:
        if isinstance(holder, torch.Tensor) and holder.grad_fn:
            yield None, holder.detach_
    elif variable:
        if callable(holder):
            cell = holder.__closure__["abcd".index(variable)]
            yield cell.cell_contents, lambda: setattr(cell, "cell_contents", None)
    elif isinstance(holder, dict | list | collections.deque):
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        for each in keys:
            if key and (key == "*" or each == ast.literal_eval(key)):
                yield holder[each], lambda each=each: holder.__setitem__(each, None)
    elif attribute and getattr(holder, "is_leaf", True) and getattr(holder, attribute, None) is not None:
        yield getattr(holder, attribute), lambda: setattr(holder, attribute, None)


def delete(roots, path):
    """Deletes the references to tensors that the path matches."""
    name = re.match(r"\w+", path)[0]
    assert STEP.sub("", path) == name, path
    references = [(roots[name], None)]
    for step in STEP.findall(path):
        references = [each for holder, _ in references for each in references_in(holder, step)]
    for target, remove in references:
        if target is None or isinstance(target, torch.Tensor):
            remove()


def bytes_freed_by(roots, path):
    """Tries it in a forked copy."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            alive = [(reference, size) for reference, size in storages if not reference.expired()]
            delete(roots, path)
            gc.collect()
            os.write(writing, str(sum(size for reference, size in alive if reference.expired())).encode())
        finally:
            os._exit(0)
    os.close(writing)
    os.waitpid(child, 0)
    with open(reading) as answer:
        return int(answer.read() or -1)
