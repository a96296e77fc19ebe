"""`restless_job.py CASE` says "ready", and forks or execs until its input ends. Unharmed, it exits with 7."""

import os
import select
import sys

from serving import allow_any_tracer


def goes_on():
    return not select.select([0], [], [], 0)[0]


def forking():
    """The test's library sets a umask for as long as it is being loaded."""
    os.umask(0)
    print("ready", flush=True)
    while goes_on():
        if (child := os.fork()) == 0:
            os._exit(os.umask(0) != 0)
        assert os.waitpid(child, 0)[1] == 0, "a child was forked in the middle of dlopen"


def forking_on_demand():
    print("ready", flush=True)
    sys.stdin.readline()
    if os.fork() == 0:
        os._exit(0)
    os.wait()
    os._exit(7)  # exit() would wait for a dlopen too.


def execing():
    print("ready", flush=True)
    execing_again()


def execing_again():
    if goes_on():
        os.execv(sys.executable, [sys.executable, "-S", __file__, "execing_again"])


allow_any_tracer()
globals()[sys.argv[1]]()
sys.exit(7)
