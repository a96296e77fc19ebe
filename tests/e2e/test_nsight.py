"""SQLite exports of Nsight Systems."""

import gzip

import pytest
from harness import Recording, assert_survives_vrs, names_in, summary_of, vramscope
from nsight_export import SECRET, TABLES, write_export
from trace_events import device_times


@pytest.fixture
def export(tmp_path):
    return lambda name="report.sqlite", **options: write_export(tmp_path / name, **options)


def test_kernels_copies_calls_and_ranges(export):
    recording = Recording(export())
    assert (recording.summary["format"], recording.summary["warnings"]) == ("nsight", [])
    assert [(row["name"], row["end"] - row["start"], row["bytes"]) for row in recording.gpu] == [
        ("gemm<float>(int)", 10_000, 0),
        ("Memcpy HtoD (Pageable -> Device)", 3000, 4096),
        ("Memset (Device)", 1000, 512),
    ] * 3
    kernel = recording.gpu[0]
    assert (kernel["grid"], kernel["block"], kernel["stream"]) == ([8, 4, 2], [128, 1, 1], 7)
    assert recording.operators_around(kernel) == ["aten::mm"]
    assert [row["kind"] for row in recording.named("forward")] == ["range"] * 3
    assert len(recording.named("cudaLaunchKernel")) == 3
    assert recording.operator_counts() == {"aten::mm": 3}


def test_each_process_has_its_own_launches(export, tmp_path):
    path = export(pids=(100, 200))
    first, second = (Recording(run["path"]) for run in summary_of(path)["runs"])
    assert second.path == f"{path}/pid200"
    assert (device_times(first), device_times(second)) == ({"aten::mm": 30_000}, {"aten::bmm": 60_000})
    assert_survives_vrs(path, tmp_path)


def test_many_rows_are_each_read_once(export):
    [operator] = summary_of(export(steps=40_000))["operators"]
    assert (operator["calls"], operator["self_device_ns"]) == (40_000, 40_000 * 10_000)


def test_the_environment_and_the_processes_go_nowhere(export, tmp_path):
    path = export()
    assert SECRET not in vramscope("summary", path, "--json", "--keep-metadata").stdout
    vramscope("convert", path, "-o", tmp_path / "a.vrs", "--keep-metadata")
    for name in ("a.sqlite", "a.json"):
        vramscope("convert", tmp_path / "a.vrs", "-o", tmp_path / name, "--keep-metadata")
        assert SECRET.encode() not in (tmp_path / name).read_bytes()


def test_the_file_is_only_read_whatever_its_name_and_journal(export, tmp_path):
    path = export("what? 100% #1.sqlite", then="PRAGMA journal_mode = WAL")
    content = path.read_bytes()
    assert summary_of(path)["operator_calls"] == 3
    assert (names_in(tmp_path), path.read_bytes()) == ([path.name], content)


def test_a_packed_export_leaves_no_copy(export, tmp_path):
    path = export()
    (tmp_path / "packed").write_bytes(gzip.compress(path.read_bytes()))
    assert summary_of(tmp_path / "packed", {"TMPDIR": str(tmp_path)}) == summary_of(path)
    assert names_in(tmp_path) == ["packed", path.name]


@pytest.mark.parametrize("table", TABLES)
def test_any_table_may_be_absent(export, table):
    is_work = table.endswith(("KERNEL", "MEMCPY", "MEMSET"))
    assert len(Recording(export(then=f"DROP TABLE {table}")).gpu) == (6 if is_work else 9)


def test_columns_are_found_by_name(export):
    change = "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN demangledName"
    kernel = Recording(export(then=change)).gpu[0]
    assert (kernel["name"], kernel["grid"]) == ("gemm", [8, 4, 2])


def test_what_is_not_read_is_counted(export):
    changes = """CREATE TABLE OSRT_API AS SELECT * FROM NVTX_EVENTS;
        CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS SELECT * FROM CUPTI_ACTIVITY_KIND_KERNEL;
        INSERT INTO NVTX_EVENTS (start, eventType) VALUES (1, 999)"""
    recording = Recording(export(then=changes))
    assert recording.warns('6 rows "OSRT_API", 1 NVTX event "type 999"')
    assert recording.warns("3 replays of CUDA graphs were not traced")


def test_an_export_that_is_cut_short_is_refused(export):
    path = export(steps=100)
    path.write_bytes(path.read_bytes()[:20_000])
    assert "cut short or damaged" in vramscope("summary", path, status=1).stderr


@pytest.mark.parametrize(("table", "words"), [("rocpd_op", "RPD's database"), ("users", "not an export")])
def test_another_database_is_named(export, table, words):
    path = export(then="".join(f"DROP TABLE {name};" for name in TABLES) + f"CREATE TABLE {table} (id)")
    assert words in vramscope("summary", path, status=1).stderr


def test_a_missing_column_that_links_work_is_named(export):
    path = export(then="ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN correlationId")
    assert Recording(path).warns("lacks CUPTI_ACTIVITY_KIND_KERNEL.correlationId")


def test_times_since_1970(export):
    timed = [table for table, columns in TABLES.items() if columns.startswith("start")]
    shift = "".join(
        f"UPDATE {t} SET start = start + {17 * 10**17}, end = end + {17 * 10**17};" for t in timed
    )
    assert Recording(export("late.sqlite", then=shift)).gpu == Recording(export()).gpu
