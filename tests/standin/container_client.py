#!/usr/bin/env python3
"""Plays `docker exec` and `kubectl exec`, by their manuals, for a container of local namespaces.

container_client.py PID NAME docker|kubectl exec ...: NAME is the only container, and PID its first process.
"""

import argparse
import os
import shutil
import subprocess
import sys

pid, only, client, *words = sys.argv[1:]
parser = argparse.ArgumentParser(client)
parser.add_argument("verb", choices=["exec"])
parser.add_argument("-i", action="store_true")
parser.add_argument("name")
if client == "kubectl":
    parser.add_argument("-n", default="default")
    parser.add_argument("-c", default="main")
    options, command = parser.parse_args(words[: words.index("--")]), words[words.index("--") + 1 :]
    if f"{options.n}/{options.name}/{options.c}" != only:
        sys.exit(f'Error from server (NotFound): pods "{options.name}" not found')
    print('Defaulted container "main" out of: main, sidecar', file=sys.stderr)
else:
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(words)
    command = options.command
    if options.name != only:
        sys.exit(f"Error response from daemon: No such container: {options.name}")
# Nothing of the caller's environment goes in.
path = os.environ["CONTAINER_PATH"]
if not shutil.which(command[0], path=path):
    print(f'exec: "{command[0]}": executable file not found in $PATH', file=sys.stderr)
    sys.exit(1 if client == "kubectl" else 127)
enter = [
    shutil.which("nsenter"),
    "--target",
    pid,
    "--user",
    "--preserve-credentials",
    "--pid",
    "--mount",
    "--net",
]
inside = subprocess.Popen([*enter, *command], env={"PATH": path}, stdin=subprocess.PIPE, bufsize=0)
# As with some API servers, the end of the input is not passed on.
if options.i and os.fork() == 0:
    os.close(1)
    os.close(2)
    while data := os.read(0, 4096):
        inside.stdin.write(data)
    os._exit(0)
sys.exit(inside.wait())
