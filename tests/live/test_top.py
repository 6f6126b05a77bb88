"""`rpcscope top` on a real Ganesha, driven through tmux."""

import os
import re
import signal
import subprocess
import termios

import pytest

from labs import nfs, observe
from labs.ganesha import VFS, Ganesha
from labs.paths import RPCSCOPE
from labs.process import PATIENCE, background, wait_until
from labs.pseudo_terminal import ENVIRONMENT, PseudoTerminal
from labs.rpc import xid_of
from labs.tmux import PROMPT, Tmux

FOOTER = r"^q quit  \? help"
# In glibc's pthread_rwlock_t.
WRITERS_FUTEX_OFFSET = 12


@pytest.fixture(scope="module")
def server():
    with Ganesha(disk=True) as running:
        yield running


@pytest.fixture
def tmux():
    with Tmux() as terminal:
        yield terminal


def start_top(tmux, server, *options, environment=()):
    tmux.start("env", *environment, RPCSCOPE, "top", "-p", server.pid, *options)
    tmux.wait_for(FOOTER)


def rows(screen):
    """The first column of the table."""
    return re.findall(r"^[> ] (nfs3 [A-Z]+|127\.0\.0\.\d+)\b", screen, re.M)


def clock(screen):
    return re.search(r"\d\d:\d\d:\d\d UTC", screen)[0]


def test_a_stall_is_shown_while_it_lasts_with_its_lock_and_holder(tmux, server):
    renamer, looker = server.connect(), server.connect(source="127.0.0.2")
    root = server.mount(VFS)
    nfs.create_file(renamer, root, "old")
    rename, lookup = nfs.rename(root, "old", "new"), nfs.lookup(root, "other")
    start_top(tmux, server, "--window", "2s")

    with server.frozen():
        renamer.send(rename)
        wait_until(lambda: observe.frozen_threads(server.pid), "the RENAME to block")
        looker.send(lookup)
        (futex,) = wait_until(lambda: observe.rwlock_waiters(server.pid), "the LOOKUP to block")
        tmux.press("4")
        tmux.wait_for(r"2 in flight, oldest \d", "^slow_storage ", r"^> nfs3 RENAME: io .* i+$",
                      rf"^  nfs3 LOOKUP: rwlock.* {looker.address} .* L+$")

        lock = f"rwlock .* at {futex - WRITERS_FUTEX_OFFSET:#x}"
        holder = rf"^Held by +RENAME \(xid {xid_of(rename):#010x}\) from {renamer.address}"
        tmux.press("Down", "Enter")
        tmux.wait_for(f"^nfs3 LOOKUP from {looker.address}", f"xid {xid_of(lookup):#010x}", "now in lock",
                      f"^Waiting .*{lock}", holder, "Doing .* io in rename", "pthread_rwlock_wrlock")
        tmux.press("3", "Enter")
        tmux.wait_for(f"^{lock}", "1 thread waiting now", holder)
        tmux.press("6")
        tmux.wait_for("BLOCKED THREAD", "nfs3 RENAME: io", "nfs3 LOOKUP: rwlock")
        tmux.press("f")
        tmux.wait_for("^slow_storage +1 RENAME", "^  stuck_call +RENAME")
        assert not renamer.readable() and not looker.readable()

    renamer.receive(), looker.receive()
    tmux.press("4")
    screen = tmux.wait_for("0 in flight", "^Latency +p50 -", "No call is in flight")
    assert "slow_storage" not in screen and "stuck_call" not in screen


def test_keys_and_sizes(tmux, server):
    root = server.mount()
    start_top(tmux, server, "--window", "1h")
    server.connect().pipeline([nfs.getattr_(root) for _ in range(100)])
    server.connect(source="127.0.0.2").pipeline([nfs.lookup(root, "absent") for _ in range(7)])
    tmux.wait_for("nfs3 GETATTR", "nfs3 LOOKUP", r"last \d+ s to")
    assert "\x1b[48;5;" in tmux.screen(colours=True)

    for keys, heading, order in [("s", "PROCEDURE", ["GETATTR", "LOOKUP"]),
                                 ("ss", "ERR/S", ["LOOKUP", "GETATTR"]),
                                 ("r", "ERR/S, reversed", ["GETATTR", "LOOKUP"])]:
        tmux.press(*keys)
        assert rows(tmux.wait_for(f"sort: {heading} ")) == [f"nfs3 {name}" for name in order]

    tmux.press("/", *"look", "Enter")
    assert rows(tmux.wait_for("filter: look")) == ["nfs3 LOOKUP"]
    tmux.press("Enter")
    tmux.wait_for("^Status +7 NFS3ERR_NOENT")
    tmux.press("Escape")
    tmux.wait_for(FOOTER)
    tmux.press("Escape")
    tmux.wait_until(lambda screen: len(rows(screen)) == 2, "the filter to go")

    tmux.press("Tab", "p")
    paused = tmux.wait_for(r"\[2 Clients\]", "PAUSED")
    assert sorted(rows(paused)) == ["127.0.0.1", "127.0.0.2"]
    server.connect(source="127.0.0.3").call(nfs.null())
    tmux.press("?")
    tmux.wait_for("^KEYS")
    tmux.press("?")

    for columns, height in [(132, 40), (20, 4), (80, 24)]:
        tmux.resize(columns, height)
        tmux.wait_until(lambda screen: len(lines := screen.splitlines()) == height and
                        lines[-1].startswith("q quit") and (columns < 80 or len(lines[0]) == columns),
                        "a screen of that size")
    assert tmux.wait_for(FOOTER, r"\[2 Clients\]") == paused
    tmux.press("p")
    assert clock(tmux.wait_for("127.0.0.3")) != clock(paused)


def test_no_color_and_lost_events(tmux, server):
    start_top(tmux, server, "--buffer-size", "4K", "--window", "1h", environment=["NO_COLOR=1"])
    # However fast this machine is, a suspended tracer loses events.
    tmux.press("C-z")
    tmux.wait_for("Stopped")
    server.connect().pipeline([nfs.null() for _ in range(500)])
    tmux.type_line("fg")

    tmux.wait_for(r"\d LOST EVENTS", "^WARNING +Calls may be missing")
    assert "\x1b" not in tmux.screen(colours=True)


def test_the_terminal_is_restored_on_every_way_out(tmux, server):
    original = tmux.modes()

    def check_exit(status):
        tmux.wait_for(f"^{PROMPT}$")
        tmux.type_line("status=$?; clear; echo status $status")
        tmux.wait_for(f"^status {status}$")
        assert tmux.modes() == original

    tmux.type_line("ulimit -c 0")
    start_top(tmux, server)
    taken = tmux.modes()
    assert taken[0] == "alternate=1 cursor=0 wrap=0" and "-icanon" in taken[1]
    tmux.press("C-z")
    tmux.wait_for("Stopped")
    assert tmux.modes() == original
    tmux.type_line("bg; echo went $((6 * 7))")
    tmux.wait_for("went 42")
    assert tmux.modes() == original
    tmux.type_line("fg")
    tmux.wait_for(FOOTER)
    assert tmux.modes() == taken
    tmux.press("q")
    check_exit(0)

    for number, status in [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGABRT, 128 + signal.SIGABRT)]:
        start_top(tmux, server)
        os.kill(tmux.job(), number)
        check_exit(status)


def test_a_stalled_terminal_does_not_stop_the_tracing():
    with background("sleep", "infinity") as target, PseudoTerminal() as terminal:
        original = termios.tcgetattr(terminal.device)
        with background(RPCSCOPE, "top", "-p", target.pid, stdout=terminal.device, env=ENVIRONMENT) as top:
            terminal.wait_for("q quit")
            terminal.stall()
            terminal.press("?")
            wait_until(lambda: not terminal.has_unread_keys(), "top to take the key, and so to draw")
            # It learns of this from its ring buffer.
            target.kill()
            assert top.wait(PATIENCE) == 0
        assert termios.tcgetattr(terminal.device) == original


def test_it_ends_when_the_terminal_goes_away(server):
    with PseudoTerminal() as terminal:
        with background(RPCSCOPE, "top", "-p", server.pid, stdout=terminal.device, env=ENVIRONMENT) as top:
            terminal.wait_for("q quit")
            terminal.hang_up()
            assert top.wait(PATIENCE) == 0


def test_without_a_terminal_it_points_to_trace(server):
    result = subprocess.run([RPCSCOPE, "top", "-p", str(server.pid)], capture_output=True, text=True,
                            timeout=PATIENCE)

    assert (result.returncode, result.stdout) == (1, "")
    assert "needs a terminal" in result.stderr and "trace --interval" in result.stderr
