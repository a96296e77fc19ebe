"""Lets a test call a job's functions: a JSON line in, a JSON line out."""

import json
import sys


def serve(functions):
    print("{}", flush=True)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(functions[name](*arguments)), flush=True)
