"""A program can read the command line's messages without going by their words."""

import json

from harness import ROOT, vramscope

AS_JSON = {"VRAMSCOPE_MESSAGES": "json"}


def messages_of(*arguments, status):
    """Checks that the same is said either way, and returns the levels."""
    lines = vramscope(*arguments, status=status, env=AS_JSON).stderr.splitlines()
    messages = [json.loads(line) for line in lines]
    plain = vramscope(*arguments, status=status).stderr
    assert plain == "".join(f"vramscope: {message['text']}\n" for message in messages)
    return {message["level"] for message in messages}


def test_a_note_is_information_and_has_a_code(tmp_path):
    whole = (ROOT / "resources/sample/train.vrs").read_bytes()
    (tmp_path / "cut.vrs").write_bytes(whole[:-8])
    assert messages_of("summary", tmp_path / "cut.vrs", status=0) == {"info"}
    assert "vrs_unfinished" in json.loads(vramscope("calls", tmp_path / "cut.vrs").stdout)["notice_codes"]


def test_a_failure_is_a_warning(tmp_path):
    assert messages_of("summary", tmp_path / "missing.vrs", status=1) == {"warning"}


def test_a_budget_that_is_no_number_is_ignored_with_a_warning():
    def complaint(budget):
        return (
            "VRAMSCOPE_MEMORY_MIB is ignored"
            in vramscope("summary", sample, env={"VRAMSCOPE_MEMORY_MIB": budget}).stderr
        )

    sample = ROOT / "resources/sample/train.vrs"
    assert [budget for budget in ("2048", "2G", "lots", "-1", "0", "") if complaint(budget)] == [
        "2G",
        "lots",
        "-1",
        "0",
    ]


def test_wrong_usage_is_one_message_without_advice_for_a_terminal():
    done = vramscope("attach", 1, "--every", 2, status=2, env=AS_JSON)
    assert json.loads(done.stderr) == {"level": "warning", "text": "--every requires --output"}
