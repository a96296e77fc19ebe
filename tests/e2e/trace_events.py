"""Chrome trace events, for the profilers and GPUs that are not at hand."""

START = 1_700_000_000_000_000


def span(category, name, start, duration, pid=1, tid=1, **args):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": START + start,
        "dur": duration,
        "args": args,
    }


def kernel(name, start, duration, correlation, **args):
    args = {"device": 0, "stream": 7, "correlation": correlation, **args}
    return span("kernel", name, start, duration, 0, 7, **args)


def device_times(recording):
    return {row["name"]: row["self_device_ns"] for row in recording.summary["operators"]}
