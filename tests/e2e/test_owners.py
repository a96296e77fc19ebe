"""What verdicts, commands and options make of a census, on the CPU."""

import csv
import json
import re
import sqlite3

import pytest
from harness import Job, Recorder, census_of, diagnosis_of, job_command, names_in, vramscope, wait_until

KIB, MIB = 1 << 10, 1 << 20
OUTPUT = 32 * KIB  # Of one step.
MARKUP = "markup['<img src=x onerror=alert(1)>\x1b[2J']"


@pytest.fixture
def job(owners_job):
    owners_job.call("reset")
    return owners_job


def troubles_after(job, out, keeper, steps=24, pause=0, before=40):
    job.call("train", keeper, before)
    with Recorder(job, out) as recorder:
        job.call("train", keeper, steps, pause)
        recorder.stop()
    return troubles_in(diagnosis_of(out))


def troubles_in(diagnosis):
    return [row for row in diagnosis["findings"] if row["kind"] in ("leak", "host_leak", "garbage", "oom")]


def test_a_leak_names_its_container_and_line_and_counts_what_came_before_the_attach(job, out):
    [leak] = troubles_after(job, out, "list")
    assert (leak["kind"], leak["owner"], leak["site"]["function"]) == ("leak", "kept[*]", "step")
    assert (leak["bytes_per_step"], leak["leaked_bytes"]) == (OUTPUT, 64 * OUTPUT)
    assert "deque(maxlen" in leak["remedy"]
    [peak] = [row for row in diagnosis_of(out)["findings"] if row["kind"] == "peak"]
    assert re.search(r"Largest holders: (1.97|2.00) MiB in kept\[\*\], ", " ".join(peak["details"]))


@pytest.mark.parametrize(
    ("keeper", "kind", "owner", "remedy"),
    [
        ("graph", "leak", "kept[*] → autograd graph", ".detach()"),
        ("errors", "leak", "kept[*]", "clear_frames"),
        ("views", "leak", "kept[*]", ".clone()"),
        ("hooks", "leak", "model._forward_hooks[*] → closure seen", "remove()"),
        ("smoothed", "leak", "kept[*] → autograd graph", ".detach()"),
        ("logs", "leak", "kept['all'][*]", "clear the container"),
        ("even logs", "leak", "kept[*][*]", "clear the container"),
        ("attributes", "leak", "kept.out_*", "clear the container"),
        ("generators", "leak", "kept[*] → handle() local reply", "do not finish"),
        ("huge deque", "leak", "kept[*]", "Lower it"),
        ("cycles", "garbage", "(garbage) dict['tensor']", "cycle"),
    ],
)
def test_one_container_is_one_finding_with_a_remedy_for_its_kind(job, out, keeper, kind, owner, remedy):
    [finding] = troubles_after(job, out, keeper)
    assert finding["kind"] == kind
    assert finding["owner"] == owner
    assert remedy in finding["remedy"]


def test_one_line_that_fills_two_containers_is_two_leaks(job, out):
    leaks = troubles_after(job, out, "two")
    assert [(leak["owner"], leak["bytes_per_step"]) for leak in leaks] == [
        ("kept.outputs[*]", OUTPUT),
        ("kept.halves[*]", OUTPUT // 2),
    ]


def test_a_dict_of_lists_that_one_line_fills_is_one_leak_with_an_exact_pace(job, out):
    job.send("train", "keys", 100, 0.01)
    vramscope("attach", job.pid, "-o", out, "--steps", 12)
    job.answer()
    [leak] = troubles_in(diagnosis_of(out))
    assert (leak["owner"], leak["bytes_per_step"]) == ("kept[*][*]", 3 * OUTPUT)


def test_an_idle_notebook_is_told_of_the_traceback_that_holds_its_memory(job, out):
    job.call("plant_traceback", 20 << 10)
    finding, peak = census_of(job, out)["findings"]
    assert (finding["kind"], finding["held_bytes"]) == ("stored_exception", 20 * MIB)
    assert finding["owner"] == "sys.last_traceback → fail() local big"
    assert finding["owner"] in peak["message"]


@pytest.mark.parametrize("keeper", ["deque", "queue", "nothing"])
def test_a_bounded_queue_that_is_still_filling_is_no_leak(job, out, keeper):
    assert troubles_after(job, out, keeper) == []


def test_host_memory_that_grows_with_the_steps_is_found(out):
    # A new process, since one that has freed memory grows into that first.
    with Job(job_command("owners_job.py")) as job:
        [leak] = troubles_after(job, out, "bytes", steps=60, pause=0.04, before=10)
        job.call("set_aside")
        of_tensors, beside = troubles_after(job, out, "bytes and losses", steps=60, pause=0.04, before=10)
    assert (of_tensors["kind"], beside["kind"]) == ("leak", "host_leak")
    assert "Mend that first" in beside["remedy"]
    assert "tracemalloc" in leak["remedy"]
    assert (leak["kind"], leak["owner"]) == ("host_leak", None)
    assert leak["bytes_per_step"] == pytest.approx(MIB, rel=0.2)


@pytest.mark.parametrize(("keeper", "paces"), [("caching worker", [2 * MIB]), ("plain worker", [])])
def test_a_loader_worker_that_grows_with_the_steps_is_found(job, out, keeper, paces):
    leaks = troubles_after(job, out, keeper, steps=60, pause=0.04, before=10)
    assert all(leak["kind"] == "host_leak" and "loader workers" in leak["message"] for leak in leaks)
    assert [leak["bytes_per_step"] for leak in leaks] == pytest.approx(paces, rel=0.2)


@pytest.mark.parametrize(("keeper", "owner"), [("sum", "kept[0] → autograd graph"), ("borrowed", "kept[*]")])
def test_host_memory_that_is_no_tensor_of_pytorchs_gets_its_owner(job, keeper, owner):
    job.call("train", keeper, 20)
    job.send("train", keeper, 70, 0.02)
    diagnosis = json.loads(vramscope("inspect", job.pid, "--json", "--duration", 1).stdout)
    job.answer()
    assert [(row["kind"], row["owner"]) for row in troubles_in(diagnosis)] == [("host_leak", owner)]


def test_inspect_says_on_one_screen_who_holds_it_what_is_wrong_and_what_to_do(job, out):
    job.call("plant_paths")
    job.call("train", "list", 100)
    job.send("train", "list", 70, 0.02)
    screen = vramscope("inspect", job.pid, "--duration", 1, "-o", out).stdout
    job.answer()
    lines = screen.splitlines()
    assert len(lines) < 24
    assert max(map(len, lines)) <= 100
    assert "kept[*]" in next(
        line for line in lines if line.startswith("  ") and "tensors" in line and "[" in line
    )
    assert "Leak. kept[*] keeps 32.0 KiB more" in screen
    assert "Remedy: " in screen

    diagnosis = diagnosis_of(out)
    assert [census["reason"] for census in diagnosis["censuses"]] == ["attach", "detach"]
    assert diagnosis["owners"][0]["change_bytes"] % OUTPUT == 0 < diagnosis["owners"][0]["change_bytes"]


def test_inspect_shows_growth_that_is_too_rare_to_be_called_a_leak(job):
    job.call("train", "rarely", 40)
    job.send("train", "rarely", 70, 0.03)
    screen = vramscope("inspect", job.pid, "--duration", 1.5).stdout
    job.answer()
    assert re.search(r"kept\[\*\] +\+\d+\.\d+ MiB since the first census", screen)


def test_inspect_names_some_of_many_small_owners(job):
    job.call("plant_many_names")
    assert "store.field_" in vramscope("inspect", job.pid, "--duration", 0.2).stdout


def test_a_job_that_hangs_gets_its_owners(job):
    job.send("hang")
    diagnosis = json.loads(vramscope("inspect", job.pid, "--json", "--duration", 0.2).stdout)
    job.call("to whom it waits for")
    assert [(row["path"], row["bytes"]) for row in diagnosis["owners"]] == [("hang() local held", 37 * KIB)]


def test_the_hosts_sum_closes_and_has_the_workers(job, out):
    job.call("plant_workers", 2, 40)
    [host] = census_of(job, out)["accounts"]
    parts = {part["kind"]: part for part in host["parts"]}
    assert sum(part["bytes"] for part in host["parts"]) == host["used"] <= host["capacity"]
    assert parts["tensors"]["bytes"] == 30 * MIB
    assert parts["workers"]["name"].startswith("2 ")
    assert parts["workers"]["bytes"] > 2 * 40 * MIB


def test_a_suspected_leak_gets_a_census_of_its_own(job, out):
    def reasons():
        job.call("train", "list", 10, 0.01)
        return [census["reason"] for census in diagnosis_of(out).get("censuses", [])]

    with Recorder(job, out) as recorder:
        wait_until(lambda: out.exists() and "leak" in reasons())
        recorder.stop()
    assert reasons()[-2:] == ["leak", "detach"]


@pytest.mark.parametrize("options", [["--no-census"], ["--level", "memory"]])
def test_these_take_no_census_at_the_detach(job, out, options):
    with Recorder(job, out, *options) as recorder:
        job.call("train", "list", 24)
        if "--no-census" in options:
            job.call("run_out_of_memory")
        recorder.stop()
    diagnosis = diagnosis_of(out)
    assert "censuses" not in diagnosis
    assert [row["owner"] for row in diagnosis["findings"] if row["kind"] == "leak"] == [None]


def test_windows_take_a_census_only_at_an_oom(job, tmp_path):
    with Recorder(job, tmp_path, "--every", 4, "--active", 2, "--keep-steps", 3) as recorder:
        job.call("train", "list", 9, 0.01)
        job.call("run_out_of_memory")
        wait_until(lambda: any("oom" in name or "exit" in name for name in names_in(tmp_path)))
        recorder.stop()
    reasons = {
        name: [census["reason"] for census in diagnosis_of(tmp_path / name).get("censuses", [])]
        for name in names_in(tmp_path)
        if name.endswith(".vrs")
    }
    assert sorted(reasons.values())[-2:] == [[], ["oom"]], reasons


def test_two_censuses_are_compared_by_owner(job, tmp_path):
    for name in "ab":
        job.call("train", "list", 10)
        census_of(job, tmp_path / f"{name}.vrs")
    files = [tmp_path / "a.vrs", tmp_path / "b.vrs"]
    rows = json.loads(vramscope("diff", *files, "--json").stdout)["owners"]
    assert (rows[0]["path"], rows[0]["before"], rows[0]["after"]) == ("kept[*]", 10 * OUTPUT, 20 * OUTPUT)
    assert "kept[*]" in vramscope("diff", *files).stdout

    job.call("share_what_is_kept")
    assert census_of(job, files[0])["owners"][0]["also_held_by"]
    assert json.loads(vramscope("diff", *files, "--json").stdout)["owners"] == []


def test_names_stay_text_and_long_keys_stay_in_the_job(job, out):
    job.call("plant_paths")
    census_of(job, out)
    assert "<img src=x" in (text := vramscope("diagnose", out).stdout)
    assert "\x1b" not in text
    vramscope("convert", out, "-o", out.with_suffix(".csv"), "--table", "owners")
    with out.with_suffix(".csv").open(newline="") as file:
        assert any(MARKUP in row for row in csv.reader(file))
    vramscope("convert", out, "-o", out.with_suffix(".sqlite"))
    database = sqlite3.connect(out.with_suffix(".sqlite"))
    assert database.execute("select bytes from owners where path = ?", [MARKUP]).fetchall() == [(32 * KIB,)]
    assert b"private" not in out.with_suffix(".sqlite").read_bytes()
