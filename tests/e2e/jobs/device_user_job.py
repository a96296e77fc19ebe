"""Takes some bytes of the stand-in's device without PyTorch, until its input ends."""

import ctypes
import sys

from serving import serve

runtime, pointer = ctypes.CDLL(None), ctypes.c_void_p()
assert runtime.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(int(sys.argv[1]))) == 0
serve({})
runtime.cudaFree(pointer)
