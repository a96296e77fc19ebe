"""The .deb, the tarball and the wheel, each unpacked outside the checkout and attached to a real job."""

import json
import os
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CACHE,
    JOB_PYTHON,
    PATIENCE,
    ROOT,
    Job,
    Recorder,
    job_command,
    summary_of,
    vramscope,
)

AGENT = "lib/vramscope/libvramscope-agent.so"
SYSROOT = CACHE / "portable/x86_64-conda-linux-gnu/sysroot"
GLIBC = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}
needs_toolchain = pytest.mark.skipif(
    not (BUILD / "portable").exists(),
    reason="this is no release build, or there was no conda client for its toolchain",
)


def output(*command, env=None, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | (env or {}), **options
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def packed(generator, pattern, folder):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (package,) = folder.glob(pattern)
    return package


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    return packed("DEB", "vramscope_*_amd64.deb", tmp_path_factory.mktemp("deb"))


@pytest.fixture(scope="module")
def from_deb(deb):
    output("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root/usr"


@pytest.fixture(scope="module")
def from_tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    output("tar", "-xf", packed("TGZ", "*.tar.gz", folder), "-C", folder)
    return next(folder.glob("vramscope-*/bin")).parent.rename(folder / "moved")


def pip_installed(folder, source):
    output(sys.executable, "-m", "venv", "--without-pip", folder)
    output(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", source)
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output(sys.executable, "-m", "pip", "wheel", "--wheel-dir", folder, ROOT)
    (path,) = folder.glob("vramscope-*.whl")
    return path


@pytest.fixture(scope="module")
def from_wheel(wheel):
    return pip_installed(wheel.parent / "venv", wheel)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("the source is not a git checkout")
    return pip_installed(tmp_path_factory.mktemp("git"), f"git+file://{ROOT}")


PORTABLE = [pytest.param(name, marks=needs_toolchain) for name in ("from_tarball", "from_wheel")]


@pytest.fixture
def prefix(request):
    return request.getfixturevalue(request.param)


def python_path(prefix):
    return str(next(prefix.glob("lib/*/*/vramscope/__init__.py")).parents[1])


@pytest.mark.parametrize("prefix", ["from_deb", *PORTABLE, "from_git"], indirect=True)
def test_each_package_attaches_with_its_own_agent(prefix, out, tmp_path):
    with Job(job_command("cpu_job.py"), cwd=tmp_path) as job:
        with Recorder(job, out, program=prefix / "bin/vramscope", cwd=tmp_path) as recorder:
            job.call("train", 3)
            recording = recorder.detach()
        ours = {
            line.split()[-1]
            for line in Path(f"/proc/{job.pid}/maps").read_text().splitlines()
            if str(prefix) in line
        }
        assert job.finish() == 0
    assert ours == {str(prefix / AGENT)}
    assert len(recording.named("Optimizer.step#AdamW.step")) == 3


@pytest.mark.parametrize("prefix", ["from_deb", *PORTABLE], indirect=True)
def test_each_package_has_the_python_package(prefix, tmp_path):
    source = "import sys, torch, vramscope\nwith vramscope.profile(sys.argv[1]): torch.ones(8).cumsum(0)"
    output(
        JOB_PYTHON,
        "-c",
        source,
        tmp_path,
        env={"PYTHONPATH": python_path(prefix)},
        cwd=tmp_path,
        timeout=PATIENCE,
    )
    assert "aten::cumsum" in [row["name"] for row in summary_of(tmp_path / "rank0.vrs")["operators"]]


@pytest.mark.parametrize("prefix", ["from_deb", *PORTABLE], indirect=True)
def test_only_the_agent_reaches_a_launched_job(prefix, out):
    source = "import json, os; print(json.dumps([dict(os.environ), open('/proc/self/maps').read()]))"
    command = [prefix / "bin/vramscope", "record", "-o", out, "--", JOB_PYTHON, "-c", source]
    done = subprocess.run(command, capture_output=True, env={"LD_LIBRARY_PATH": "/theirs"}, timeout=PATIENCE)
    environment, maps = json.loads(done.stdout)
    assert environment["LD_LIBRARY_PATH"] == "/theirs"
    assert {value for value in environment.values() if str(prefix) in value} == {str(prefix / AGENT)}
    assert {word for word in maps.split() if str(prefix) in word} == {str(prefix / AGENT)}
    assert not list(prefix.glob("lib/*.so*"))  # In a conda environment, that folder is searched.


@pytest.fixture(scope="module")
def from_selftest_archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selftest")
    output(ROOT / "packaging/pack_selftest.sh", folder / "archive.tar.gz")
    assert (folder / "archive.tar.gz").stat().st_size < 20_000_000
    output("tar", "-xf", folder / "archive.tar.gz", "-C", folder)
    return folder / "vramscope-selftest"


@pytest.mark.parametrize("prefix", PORTABLE, indirect=True)
def test_the_wheel_and_the_tarball_run_the_selftest(prefix, tmp_path):
    command = [prefix / "bin/vramscope", "selftest", "--python", JOB_PYTHON, "--only", "stacks", "--json"]
    [check] = json.loads(output(*command, cwd=tmp_path, timeout=PATIENCE))["checks"]
    assert (check["name"], check["result"]) == ("stacks", "passed")


@pytest.mark.parametrize(
    "prefix", ["from_deb", pytest.param("from_selftest_archive", marks=needs_toolchain)], indirect=True
)
def test_the_other_packages_have_the_whole_selftest(prefix):
    def files_in(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.py")}

    assert files_in(prefix / "lib/vramscope/selftest") == files_in(ROOT / "capture/selftest")


@needs_toolchain
@pytest.mark.parametrize("program", ["vramscope", "vramscope-inject"])
def test_the_selftest_archive_needs_only_glibc_2_28(from_selftest_archive, program):
    loader = [SYSROOT / "lib64/ld-linux-x86-64.so.2", "--library-path", SYSROOT / "lib64", "--list"]
    libraries = dict(re.findall(r"(\S+) => (\S+)", output(*loader, from_selftest_archive / "bin" / program)))
    foreign = {Path(name).name for name, path in libraries.items() if str(from_selftest_archive) not in path}
    assert "libc.so.6" in foreign
    assert foreign <= GLIBC


@pytest.mark.parametrize("prefix", PORTABLE, indirect=True)
def test_without_the_window_the_command_says_how_to_get_it(prefix):
    done = subprocess.run([prefix / "bin/vramscope"], capture_output=True, text=True, env={"PATH": ""})
    assert done.returncode == 1
    assert "apt install" in done.stderr


def needed_by(path):
    return set(re.findall(r"NEEDED.*\[(.*)]", output("readelf", "--dynamic", path)))


def newest_glibc_in(path):
    versions = re.findall(r"GLIBC_(\d+)\.(\d+)", output("objdump", "--dynamic-syms", path))
    return max((int(major), int(minor)) for major, minor in versions)


def test_the_agent_exports_only_its_entry_points(from_deb):
    agent = from_deb / AGENT
    assert set(output("nm", "--dynamic", "--defined-only", "--just-symbols", agent).split()) == {
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        *(
            f"vramscope_{name}"
            for name in ["agent_start", "fail", "is_recording", "mark", "record_steps", "step"]
        ),
    }
    assert needed_by(agent) <= GLIBC | {"libgcc_s.so.1"}
    assert not re.search("RPATH|RUNPATH", output("readelf", "--dynamic", agent))


@needs_toolchain
def test_every_agent_and_portable_program_needs_no_more_than_glibc_2_28(from_deb, from_tarball, from_wheel):
    parts = [AGENT, "bin/vramscope", "bin/vramscope-inject"]
    for path in [from_deb / AGENT] + [
        prefix / part for prefix in (from_tarball, from_wheel) for part in parts
    ]:
        assert newest_glibc_in(path) <= (2, 28), path
        assert not any("Qt" in name for name in needed_by(path))


@needs_toolchain
def test_attaching_to_a_real_job_that_runs_on_glibc_2_28(from_tarball, out, tmp_path):
    folder = CACHE / "old-glibc"
    (tmp_path / "packages.txt").write_text(f"python=3.{sys.version_info.minor}\npatchelf\n")
    output(ROOT / "packaging/portable/conda_environment.sh", folder, tmp_path / "packages.txt")
    python = folder / "bin/python-on-2.28"
    shutil.copy(folder / "bin/python", python)
    output(folder / "bin/patchelf", "--set-interpreter", SYSROOT / "lib64/ld-linux-x86-64.so.2", python)
    env = {
        "LD_LIBRARY_PATH": f"{SYSROOT}/lib64:{folder}/lib",
        "PYTHONPATH": str(Path(pytest.__file__).parents[1]),  # PyTorch's wheels are built for this glibc.
    }
    with Job([python, *job_command("cpu_job.py")[1:]], env) as job:
        assert "libc-2.28.so" in Path(f"/proc/{job.pid}/maps").read_text()
        with Recorder(job, out, program=from_tarball / "bin/vramscope") as recorder:
            job.call("train", 3)
            recording = recorder.detach()
        assert job.finish() == 0
    assert len(recording.named("Optimizer.step#AdamW.step")) == 3
    assert "forward_backward" in [frame[1] for frame in recording.stack(recording.named("aten::linear")[0])]


@needs_toolchain
def test_the_wheel_is_manylinux_by_its_tag_and_by_auditwheel(wheel):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    audit = json.loads(output(sys.executable, "-m", "auditwheel", "show", "--json", wheel))
    assert int(re.fullmatch(r"manylinux_2_(\d+)_x86_64", audit["overall_tag"])[1]) <= 28
    assert not audit["external_libs"]


def test_lintian_finds_no_error_in_the_deb(deb):
    output("lintian", "--fail-on", "error", deb)


def test_the_deb_depends_on_every_library_that_it_needs(deb, from_deb):
    depends = {entry.split()[0] for entry in output("dpkg-deb", "--field", deb, "Depends").split(",")}
    carried = list(from_deb.glob("lib/vramscope/*.so*"))
    needed = set().union(*map(needed_by, [*(from_deb / "bin").iterdir(), *carried]))
    needed -= {library.name for library in carried}
    assert "libQt6Widgets.so.6" in needed
    assert needed <= {Path(file).name for file in output("dpkg-query", "--listfiles", *depends).splitlines()}


def test_the_deb_draws_its_sample_and_knows_the_desktop(from_deb, tmp_path):
    share = from_deb / "share"
    sample = share / "vramscope/sample/train.vrs"
    output(from_deb / "bin/vramscope", "report", sample, "-o", tmp_path / "sample.png")
    assert (tmp_path / "sample.png").read_bytes().startswith(b"\x89PNG")
    assert output("desktop-file-validate", share / "applications/vramscope.desktop") == ""
    assert list(share.glob("icons/hicolor/*/apps/vramscope.*"))
    (metainfo,) = (share / "metainfo").iterdir()
    output("appstreamcli", "validate", "--no-net", metainfo)
    assert (share / "applications" / ET.parse(metainfo).findtext("launchable")).exists()
    output("update-mime-database", share / "mime")
    assert "application/x-vramscope:*.vrs" in (share / "mime/globs").read_text()
    assert sample.read_bytes()[:8] in (share / "mime/magic").read_bytes()


def test_the_man_page_has_every_command_and_option(from_deb):
    source = output("zcat", from_deb / "share/man/man1/vramscope.1.gz")
    groff = ["groff", "-man", "-Tascii", "-P-cbou", "-rHY=0", "-ww"]
    done = subprocess.run(groff, input=source, capture_output=True, text=True)
    assert done.stderr == ""
    commands = re.findall(r"^  ([a-z]+)  ", vramscope("--help").stdout.split("Subcommands:")[1], re.M)
    assert "attach" in commands
    for command in commands:
        assert f"vramscope {command}" in done.stdout
        for option in set(re.findall(r"--[a-z-]+", vramscope(command, "--help").stdout)) - {"--help"}:
            assert option in done.stdout


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["di"], {"diagnose", "diff"}),
        (["attach", "1", "--lev"], {"--level"}),
        (["record", "--level", ""], {"memory", "operators", "full"}),
        (["summary", ""], set()),
        (["record", "--", "python", "--"], set()),
    ],
    ids=str,
)
def test_completion_in_bash(from_deb, words, expected):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _vramscope "$1"; echo "${COMPREPLY[@]}"'
    completion = from_deb / "share/bash-completion/completions/vramscope"
    assert (
        set(output("bash", "-c", script, completion, from_deb / "bin/vramscope", *words).split()) == expected
    )


def test_completion_in_zsh(from_deb):
    script = """
        zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell "fpath=($1 \\$fpath); autoload compinit; compinit -u -D"
        zpty -w -n shell "$2 diag"$'\\t'
        zpty -r shell shown "*nose*" && echo completed"""
    arguments = [from_deb / "share/zsh/vendor-completions", from_deb / "bin/vramscope"]
    assert output("zsh", "-c", script, "zsh", *arguments, timeout=PATIENCE) == "completed\n"


def test_completion_offers_running_jobs(cpu_job):
    assert str(cpu_job.pid) in vramscope("--complete", "attach", "").stdout.split()
