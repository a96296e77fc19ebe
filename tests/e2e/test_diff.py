"""Two runs of a real job, between which its source was edited."""

import json

import pytest
from harness import JOB_PYTHON, ROOT, vramscope

SCRIPT = """
import sys, time, torch
{padding}
class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(256, 256)

    def forward(self, x):
        hidden = torch.relu(x){added}
        wide = hidden.repeat(1, {copies})
        return self.layer(hidden) + torch.sin(wide).mean()

model = torch.nn.Sequential(torch.nn.Linear(256, 256), Block())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(6):
    model(torch.ones(512, 256)).sum().backward()
    time.sleep(0.2)
    optimizer.step()
    optimizer.zero_grad()
"""
MIB = 1 << 20


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    paths = []
    for padding, copies, added in (("", 2, ""), ("\n" * 6, 10, "\n        torch.cat([hidden, hidden])")):
        folder = tmp_path_factory.mktemp("run")
        (folder / "train.py").write_text(SCRIPT.format(padding=padding, copies=copies, added=added))
        vramscope("record", "-o", folder / "run.vrs", "--", JOB_PYTHON, folder / "train.py")
        paths.append(folder / "run.vrs")
    return paths


def test_a_memory_regression_fails_the_gate_and_is_named(runs):
    done = vramscope("diff", *runs, "--fail-above", 50, status=3)
    assert "Peak allocated" in done.stderr
    assert "What grew most: site train.py:1" in done.stderr
    assert "module 1" in done.stderr
    vramscope("diff", *runs, "--fail-above", 1000)
    vramscope("diff", *reversed(runs), "--fail-above", 50)
    vramscope("diff", runs[0], runs[0], "--fail-above", 0)


def test_a_site_keeps_its_identity_when_its_line_moves(runs):
    diff = json.loads(vramscope("diff", *runs, "--json").stdout)
    sites = {site["name"].split()[0]: site for site in diff["sites"] if "backward" not in site["name"]}

    def growth(row):
        return row["after"]["allocated_bytes"] - row["before"]["allocated_bytes"]

    assert sites["train.py:18"]["former_name"].startswith("train.py:11")
    assert growth(sites["train.py:18"]) == 4 * MIB
    assert growth(sites["train.py:16"]) == 0
    assert [name for name, site in sites.items() if growth(site) == site["after"]["allocated_bytes"] > 0] == [
        "train.py:17"
    ]
    [sine] = [row for row in diff["operators"] if row["name"] == "aten::sin"]
    assert growth(sine) == 4 * MIB


def test_any_two_formats_compare(runs, tmp_path):
    vramscope("convert", runs[0], "-o", tmp_path / "before.json")
    diff = json.loads(vramscope("diff", tmp_path / "before.json", runs[0], "--json").stdout)
    assert diff["peak_allocated"]["percent"] == diff["step_ns"]["percent"] == 0
    diff = json.loads(
        vramscope("diff", ROOT / "tests/fuzz/seeds/pickle/tracker.pickle", runs[0], "--json").stdout
    )
    assert diff["step_ns"]["before"] is None
    assert any("One run" in warning for warning in diff["warnings"])
