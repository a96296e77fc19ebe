"""A real job that can claim to be of another version, by rewriting the function that tells it."""

import ctypes
import mmap
import struct
import sys
import threading
import time

import torch
from serving import serve

kept = []


def make_return(function, value):
    address = ctypes.cast(function, ctypes.c_void_p).value
    page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(page, 2 * mmap.PAGESIZE, 7) == 0
    code = b"\x48\xb8" + struct.pack("Q", value) + b"\xc3"  # mov rax, value; ret
    ctypes.memmove(address, code, len(code))


def claim_python(version):
    """None is a version that vramscope knows, but whose frames differ from this one's."""
    train(1)  # It imports extensions that check the version.
    version = version or ("3.13.0" if sys.version_info < (3, 13) else "3.10.0")
    kept.append(ctypes.create_string_buffer(version.encode()))
    make_return(ctypes.pythonapi.Py_GetVersion, ctypes.addressof(kept[-1]))


def claim_torch(major, minor):
    function = getattr(ctypes.CDLL("libtorch_cpu.so"), "aoti_torch_abi_version", None)
    if function:
        make_return(function, major << 56 | minor << 48)
    return bool(function)


def claim_other_gpu(library):
    ctypes.CDLL("libc10.so", ctypes.RTLD_GLOBAL)
    kept.append(ctypes.CDLL(library))


def report_other_gpus_memory():
    kept[-1].report(ctypes.c_long(512), ctypes.c_long(1536))
    kept[-1].report(ctypes.c_long(-512), ctypes.c_long(1024))


def replace_allocator():
    runtime = ctypes.CDLL(None)
    addresses = [
        ctypes.cast(function, ctypes.c_void_p).value for function in (runtime.malloc, runtime.cudaFree)
    ]
    torch._C._cuda_changeCurrentAllocator(torch._C._cuda_customAllocator(*addresses))


def borrow_weights(mebibytes):
    kept.append(torch.nn.Parameter(torch.frombuffer(bytearray(mebibytes << 20), dtype=torch.float32)))


def keep_an_evaluator_installed():
    """As torch.compile has while it works."""
    kept.append(torch._dynamo.run(lambda: threading.Event().wait()))
    threading.Thread(target=kept[-1], daemon=True).start()
    time.sleep(0.5)


def touch_gpu():
    kept.append(torch.empty(1000, device="cuda"))


def train(steps, device="cpu"):
    model = torch.nn.LayerNorm(64, device=device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(steps):
        model(torch.ones(4, 64, device=device)).sum().backward()
        optimizer.step()
        if torch.cuda.is_initialized():
            touch_gpu()
    return torch.cuda.max_memory_allocated() if device == "cuda" else None


serve(globals())
