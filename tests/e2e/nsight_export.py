"""Writes an SQLite file with the tables and columns of `nsys export --type sqlite`, schema 3."""

import contextlib
import sqlite3

WORK = "start, end, deviceId, streamId, correlationId, globalPid"
LAUNCH = "gridX, gridY, gridZ, blockX, blockY, blockZ"
TABLES = {
    "StringIds": "id INTEGER PRIMARY KEY, value",
    "CUPTI_ACTIVITY_KIND_KERNEL": f"{WORK}, demangledName, shortName, {LAUNCH}",
    "CUPTI_ACTIVITY_KIND_MEMCPY": f"{WORK}, bytes, copyKind, srcKind, dstKind",
    "CUPTI_ACTIVITY_KIND_MEMSET": f"{WORK}, bytes, memKind",
    "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION": WORK,
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start, end, eventClass, globalTid, correlationId, nameId",
    "NVTX_EVENTS": "start, end, eventType, text, globalTid, textId",
    "TARGET_INFO_GPU": "id, name, totalMemory",
    "TARGET_INFO_SYSTEM_ENV": "name, value",
    "META_DATA_CAPTURE": "name, value",
    "META_DATA_EXPORT": "name, value",
    "PROCESSES": "globalPid, pid, name",
}
SECRET = "hunter2"
STRINGS = ["gemm<float>(int)", "gemm", "cudaLaunchKernel_v7000", "cudaMemcpyAsync_v3020", "forward", SECRET]


def rows_of_step(pid, device, step):
    """Both of a step's ids are the same in every process. The kernel takes 10 us more on each device."""
    process, at, launch, copy = (1 << 48) | pid << 24, step * 1_000_000, 2 * step + 1, 2 * step + 2
    thread, operator = process | pid, ("aten::mm", "aten::bmm")[device % 2]
    kernel = (at + 50_000, at + 60_000 + 10_000 * device, device, 7, launch, process)
    yield "NVTX_EVENTS", (at, at + 500_000, 59, None, thread, 4)
    yield "NVTX_EVENTS", (at + 10_000, at + 40_000, 59, f"{operator}, seq = {step}, op_id = 9", thread, None)
    yield "CUPTI_ACTIVITY_KIND_RUNTIME", (at + 20_000, at + 25_000, 0, thread, launch, 2)
    yield "CUPTI_ACTIVITY_KIND_RUNTIME", (at + 90_000, at + 95_000, 0, thread, copy, 3)
    yield "CUPTI_ACTIVITY_KIND_KERNEL", (*kernel, 0, 1, 8, 4, 2, 128, 1, 1)
    yield "CUPTI_ACTIVITY_KIND_MEMCPY", (at + 100_000, at + 103_000, device, 7, copy, process, 4096, 1, 0, 2)
    yield "CUPTI_ACTIVITY_KIND_MEMSET", (at + 110_000, at + 111_000, device, 7, None, process, 512, 2)
    yield "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", (at + 200_000, at + 300_000, device, 7, None, process)


def write_export(path, pids=(100,), steps=3, then=""):
    """`then` is SQL that changes the result."""
    with contextlib.closing(sqlite3.connect(path)) as database:

        def insert(table, row):
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

        database.execute("PRAGMA page_size = 512")
        for table, columns in TABLES.items():
            database.execute(f"CREATE TABLE {table} ({columns})")
        for row in enumerate(STRINGS):
            insert("StringIds", row)
        for table in ("TARGET_INFO_SYSTEM_ENV", "META_DATA_CAPTURE"):
            insert(table, ("API_TOKEN", SECRET))
        insert("META_DATA_EXPORT", ("EXPORT_PRODUCT_VERSION", "2025.3.1"))
        for device, pid in enumerate(pids):
            insert("PROCESSES", (pid << 24, pid, f"python --token {SECRET}"))
            insert("TARGET_INFO_GPU", (device, "NVIDIA H100", 80 << 30))
            for step in range(steps):
                for table, row in rows_of_step(pid, device, step):
                    insert(table, row)
        database.executescript(then)
    return path
