"""The project's own checks, tests/layers.py and tests/tidy.py, on small trees."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import ROOT


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def layers(root, includes):
    """`includes` has the headers that each file includes."""
    write(root, {header: "" for headers in includes.values() for header in headers})
    write(root, {file: "".join(f'#include "{name}"\n' for name in names) for file, names in includes.items()})
    done = subprocess.run([sys.executable, ROOT / "tests/layers.py", root], capture_output=True, text=True)
    assert done.returncode == (1 if done.stderr else 0)
    return done.stderr.splitlines()


def test_folders_that_include_in_one_direction_pass(tmp_path):
    includes = {
        "ui/view.cpp": ["ui/view.h", "core/present/words.h", "core/store/rows.h"],
        "core/present/words.h": ["core/store/rows.h"],
        "core/store/rows.h": ["core/store/paging/page.h"],
    }
    assert layers(tmp_path, includes) == []


def test_a_folder_and_its_subfolder_count_as_two(tmp_path):
    includes = {"app/main.cpp": ["app/main.h", "app/cli/run.h"], "app/cli/run.h": ["app/main.h"]}
    assert sorted(layers(tmp_path, includes)) == [
        "  app/cli/run.h:1: app/main.h",
        "  app/main.cpp:2: app/cli/run.h",
        "Folders include each other: app -> app/cli -> app",
    ]


def test_a_longer_cycle_is_named_without_the_includes_that_lead_to_it(tmp_path):
    includes = {
        "app/a.cpp": ["ui/b.h"],
        "ui/b.h": ["capture/c.h"],
        "capture/c.h": ["core/d.h"],
        "core/d.cpp": ["ui/b.h"],
    }
    heading, *lines = layers(tmp_path, includes)
    assert heading.count("->") == 3
    assert sorted(lines) == ["  capture/c.h:1: core/d.h", "  core/d.cpp:1: ui/b.h", "  ui/b.h:1: capture/c.h"]


def test_a_relative_include_hides_no_cycle(tmp_path):
    write(tmp_path, {"core/a/a.h": '#include "../b/b.h"\n#include <vector>\n'})
    write(tmp_path, {"core/b/b.cpp": "#  include <core/a/a.h>\n"})
    assert "  core/a/a.h:1: core/b/b.h" in layers(tmp_path, {"app/main.cpp": ["core/b/b.h"]})


@pytest.mark.parametrize("lower", ["core/analysis", "core/store"])
@pytest.mark.parametrize("upper", ["core/present", "core/report"])
def test_numbers_must_not_include_words(tmp_path, lower, upper):
    assert layers(tmp_path, {f"{lower}/inner/a.cpp": [f"{upper}/inner/b.h"]}) == [
        f"{lower} must not include {upper}:",
        f"  {lower}/inner/a.cpp:1: {upper}/inner/b.h",
    ]


SETTINGS = "Checks: '-*,modernize-use-nullptr'\nWarningsAsErrors: '*'\nHeaderFilterRegex: '.*'\n"


@pytest.fixture
def checkout(tmp_path):
    files = {
        ".clang-tidy": SETTINGS,
        "a.cpp": '#include "outer.h"\n#ifdef FAULT\nint* flagged = 0;\n#endif\n',
        "outer.h": '#include "inner.h"\n',
        "inner.h": "typedef int Number;\n",
        "b.cpp": "int b;\n",
    }
    write(tmp_path / "checkout", files)
    return tmp_path / "checkout"


def tidy(root, flags="", status=0):
    entries = [
        {"directory": str(root), "file": str(root / name), "command": f"c++ {flags} -c {root / name}"}
        for name in ("a.cpp", "b.cpp")
    ]
    write(root, {"build/compile_commands.json": json.dumps(entries)})
    options = ["--build", "build", "--passes", root.parent / "passes", *root.glob("*.cpp")]
    done = subprocess.run(
        [sys.executable, ROOT / "tests/tidy.py", *options], cwd=root, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_a_pass_is_remembered_also_in_another_checkout(checkout):
    assert "read 2 of 2" in tidy(checkout)
    assert "read 0 of 2" in tidy(checkout)
    assert "read 0 of 2" in tidy(shutil.copytree(checkout, checkout.with_name("other")))


@pytest.mark.parametrize(
    ("files", "flags", "read", "words"),
    [
        ({"b.cpp": "int* b = 0;\n"}, "", 1, "b.cpp:1:10: error: use nullptr"),
        ({"inner.h": "int* inner = 0;\n"}, "", 1, "inner.h:1:14: error: use nullptr"),
        ({"inner.h": '#include "missing.h"\n'}, "", 1, "'missing.h' file not found"),
        ({}, "-DFAULT", 2, "a.cpp:3:16: error: use nullptr"),
        ({".clang-tidy": SETTINGS.replace("use-nullptr", "use-using")}, "", 2, "use 'using'"),
    ],
    ids=["source", "header", "missing header", "flags", "settings"],
)
def test_a_change_is_linted_and_a_fault_is_never_remembered(checkout, files, flags, read, words):
    tidy(checkout)
    write(checkout, files)
    said = tidy(checkout, flags, status=1)
    assert words in said
    assert f"read {read} of 2" in said
    assert words in tidy(checkout, flags, status=1)


def test_a_source_that_the_build_lacks_is_not_passed_over(checkout):
    write(checkout, {"forgotten.cpp": ""})
    assert "forgotten.cpp is in no target" in tidy(checkout, status=1)
