"""`vramscope top`, in a real tmux."""

import os
import re
import shlex
import signal
import subprocess
import time

import pytest
from harness import (
    GLOO,
    JOBS,
    PATIENCE,
    VRAMSCOPE,
    Child,
    Job,
    job_command,
    standin_environments,
    summary_of,
    torchrun,
    vramscope,
)


class Tmux:
    """A shell in a tmux server of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.tell("-f", "/dev/null", "new-session", "-d", "-x", 80, "-y", 24, "-c", folder, "env PS1='$ ' sh")

    def tell(self, *words):
        command = ["tmux", "-u", "-S", self.folder / "tmux", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def start(self, *arguments, **env):
        settings = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": "", "LC_ALL": "C.UTF-8", **env}
        command = ["env", *(f"{name}={value}" for name, value in settings.items()), VRAMSCOPE, *arguments]
        (self.folder / "run").write_text(
            f"stty -g >before; sh -c 'echo $$ >pid; exec \"$@\"' - {shlex.join(map(str, command))}\n"
            'echo "status $?"; stty -g | cmp - before && echo "modes restored"\n'
        )
        self.press("clear; trap : INT; . ./run", "Enter")

    def press(self, *keys):
        self.tell("send-keys", *keys)

    def shows(self, *patterns):
        deadline = time.monotonic() + PATIENCE / 4
        while True:
            screen = self.tell("capture-pane", "-p")
            if all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)

    def choose(self, pid):
        self.shows(rf"^.\s*{pid} ")
        while (chosen := int(re.search(r"^>\s*(\d+)", screen := self.shows("^>"), re.MULTILINE)[1])) != pid:
            rows = [int(number) for number in re.findall(r"^[> ]\s*(\d+) ", screen, re.MULTILINE)]
            self.press("Down" if rows.index(pid) > rows.index(chosen) else "Up")
            time.sleep(0.1)

    def assert_restored(self, status):
        self.shows(f"status {status}$", "modes restored")
        assert self.tell("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]


@pytest.fixture
def tmux(tmp_path):
    terminal = Tmux(tmp_path)
    yield terminal
    terminal.tell("kill-server")


@pytest.fixture(scope="module")
def leaking(tmp_path_factory):
    job_env, viewer_env = standin_environments(tmp_path_factory.mktemp("standin") / "state")
    with Job(job_command("budget_job.py", "cuda", "for-ever"), job_env) as job:
        job.viewer_env = viewer_env
        yield job


def has_agent(pid):
    with open(f"/proc/{pid}/maps") as maps:
        return "libvramscope-agent" in maps.read()


def test_the_list_leads_to_a_leaks_owner_and_a_key_saves(tmux, leaking):
    tmux.tell("resize-window", "-x", 80, "-y", 60)  # Other tests' jobs are in the list too.
    tmux.start("top", **leaking.viewer_env)
    tmux.shows(r"GPU 1 +Stand-in GPU .* of 2.00 GiB", rf"{leaking.pid} .* MiB .*%.* python\S* budget_job")
    tmux.choose(leaking.pid)
    assert not has_agent(leaking.pid)
    tmux.press("Enter")
    tmux.shows("FINDINGS")
    tmux.tell("resize-window", "-x", 80, "-y", 24)
    screen = tmux.shows(
        r"! Leak: history\[\*\] keeps (39|40|41)\.\d KiB more on cuda:0 each step",
        r"tensors +history\[\*\]",
        r"█ allocated .* ▒ active .* ░ reserved",
        r"Step [\d.]+ ms",
        r"^aten::\w+ .*B   \S+ .*s$",
        r"q quit\s*\Z",
    )
    assert "budget 5%" in screen
    tmux.press("f")
    tmux.shows("Try: Keep .item()")
    tmux.press("k")
    tmux.shows(r"^Kernel +")
    for name in (f"vramscope-{leaking.pid}.vrs", f"vramscope-{leaking.pid}_2.vrs"):
        tmux.press("s")
        tmux.shows(f"Saved as .*{name}")
        assert summary_of(tmux.folder / name)["steps"] > 5
    tmux.press("Escape")
    tmux.shows("FINDINGS")
    tmux.press("Escape")
    tmux.shows("not attached")
    tmux.press("q")
    tmux.assert_restored(0)


def test_attach_without_a_display_opens_it_in_ascii_and_at_any_size(tmux, leaking):
    tmux.start("attach", leaking.pid, LC_ALL="C", TERM="unheard-of", NO_COLOR=1, **leaking.viewer_env)
    assert tmux.shows(r"# allocated .* \+ active .* \. reserved", r"\|.*###", "OWNERS on cuda:0").isascii()
    assert not re.search(r"\x1b\[3[1-7]m", tmux.tell("capture-pane", "-p", "-e"))
    for columns, rows, pattern in ((20, 5, "Too small"), (40, 10, "FINDINGS"), (150, 50, r"\|.{120,}#")):
        tmux.tell("resize-window", "-x", columns, "-y", rows)
        tmux.shows(pattern)
    tmux.press("C-c")
    tmux.assert_restored(0)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGSEGV, 139)])
def test_the_terminal_is_restored_on_a_signal(tmux, number, status):
    tmux.start("top")
    tmux.shows("not attached")
    os.kill(int((tmux.folder / "pid").read_text()), number)
    tmux.assert_restored(status)


def test_ranks_stand_under_their_launcher(tmux):
    tmux.tell("resize-window", "-x", 120, "-y", 60)
    command = [*torchrun(2), JOBS / "budget_job.py", "cpu", "for-ever"]
    with Child(command, GLOO, stdout=subprocess.DEVNULL) as launcher:
        try:
            tmux.start("top")
            tmux.shows(rf"{launcher.pid} .* 2 ranks: .*\n.*   rank 0: .*\n.*   rank 1: ")
        finally:
            launcher.process.terminate()
            launcher.process.wait(PATIENCE)


def test_without_a_terminal_it_says_what_to_use():
    assert "vramscope inspect" in vramscope("top", status=1, stdin=subprocess.DEVNULL).stderr
