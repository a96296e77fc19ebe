"""Lets a test call a job's functions: a JSON line in, a JSON line out."""

import ctypes
import json
import sys


def allow_any_tracer():
    ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER_ANY, for Yama.


def serve(functions):
    allow_any_tracer()
    print("{}", flush=True)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(functions[name](*arguments)), flush=True)
