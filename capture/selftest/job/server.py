"""Calls the functions of `requests` for the driver: a line of JSON in, a line of JSON out."""

import ctypes
import faulthandler
import json
import os
import resource
import select
import signal
import sys
import traceback

PR_SET_PDEATHSIG = 1
PR_SET_PTRACER = 0x59616D61
PR_SET_PTRACER_ANY = -1


def set_up_process() -> None:
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_PDEATHSIG, ctypes.c_long(signal.SIGKILL), 0, 0, 0)
    libc.prctl(PR_SET_PTRACER, ctypes.c_long(PR_SET_PTRACER_ANY), 0, 0, 0)  # For Yama's scope 1.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)  # The driver asks where a job hangs.


def serve() -> None:
    set_up_process()
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Libraries print there too.
    lines = os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False)

    from job import requests  # Only now, since importing PyTorch can print, crash or hang.

    print(json.dumps({"value": os.getpid()}), file=answers, flush=True)
    while True:
        while requests.background and not select.select([lines], [], [], 0)[0]:
            requests.work_in_background()
        line = lines.readline()
        if not line:
            return
        name, *arguments = json.loads(line)
        try:
            answer = {"value": getattr(requests, name)(*arguments)}
        except Exception as error:
            traceback.print_exc()
            first_line = str(error).strip().partition("\n")[0]
            answer = {"error": f"{type(error).__name__}: {first_line}", "is_usable": requests.is_usable()}
        print(json.dumps(answer), file=answers, flush=True)
