"""ibherald run."""
import os
import pty
import select
import signal
import subprocess

import pytest
from harness import (FAST_PROBES, PATIENCE, PREFIX, environment, gone, ibherald, loopback,
                     status_of, until)
from simulation.topology import fat_tree

COMMAND = str(PREFIX / "bin/ibherald")
# Tests that run in the background have inherited some signals as ignored.
AFRESH = ["env", "--default-signal"]


class Job:
    """A shell script that has a child, and that has printed the ids of both."""

    def __init__(self, fabric, *options, script="", **env):
        self.log = fabric.folder / f"job{len(fabric.processes)}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*AFRESH, COMMAND, "run", *options, "--", "sh", "-c",
                 f"{script}\nsleep 600 & echo $$ $!; while :; do wait; sleep 0.1; done"],
                env=environment(**env), stdout=subprocess.PIPE, stderr=log, text=True)
        fabric.processes.append(self.process)
        self.pids = list(map(int, self.process.stdout.readline().split()))

    def end(self):
        status = self.process.wait(PATIENCE)
        until(lambda: all(map(gone, self.pids)), "the job's processes to end")
        return status


def test_one_dead_rail_ends_the_job_after_the_grace(build):
    topology = fat_tree(2, 4, 1, spare=1)
    topology.host("rail", "leaf0", "node05 mlx5_1")
    fabric = build(topology)
    sm = fabric.manager().start()
    hasty = Job(fabric, "--grace", "200ms", SLURM_JOB_NODELIST="node[04-06],login[1-3]",
                IBHERALD_SERVER=sm.address)
    patient = Job(fabric, "-s", sm.address, "--peers", "node05", IBHERALD_GRACE="1h")
    other = Job(fabric, "-s", sm.address, "--peers", "node01", "--peers=node02", "--grace", "0")
    until(lambda: "login" in hasty.log.read_text())
    fabric.pull("rail")
    assert hasty.end() == 75
    strangers, culprit = hasty.log.read_text().splitlines()
    assert strangers.endswith("not watched: login[1-3]")
    assert culprit == "ibherald: ending the job for node05: " + sm.events.take(1)[0]["text"]
    assert patient.process.poll() is other.process.poll() is None
    fabric.pull("node01")
    assert other.end() == 75


def test_crash_counts_at_once_and_the_signal_may_be_chosen(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    job = Job(fabric, "-s", sm.address, "--peers", "node05", "--grace", "1h", "--signal", "sigusr1",
              script="trap 'sleep 0.2; echo saved; exit 0' USR1")
    fabric.crash("node05")
    assert job.end() == 75 and job.process.stdout.read() == "saved\n"


def test_job_that_ignores_the_signal_is_killed(fabric, sm):
    job = Job(fabric, "-s", sm.address, "--peers", "node05", "--grace", "0", script="trap '' TERM")
    fabric.pull("node05")
    assert job.end() == 75 and "killing it" in job.log.read_text()


def test_losing_the_servers_never_ends_a_job(fabric, sm):
    job = Job(fabric, "-s", sm.address, "--peers", "node05,x", "--grace", "0",
              script="trap 'kill $!; exit 7' HUP")
    until(lambda: "not watched" in job.log.read_text())
    sm.kill()
    until(lambda: "the job goes on" in job.log.read_text())
    job.process.send_signal(signal.SIGHUP)
    assert job.end() == 7


def test_status_signals_and_streams_pass_through(fabric):
    run = ["run", "-s", loopback(), "--peers", "a", "--"]
    assert ibherald(*run, "sh", "-c", 'echo "$1"; exit 3', "sh", "--json", status=3).stdout == (
        "--json\n")
    ibherald(*run, "sh", "-c", "kill -USR2 $$", status=-signal.SIGUSR2)
    assert "cannot run /none" in ibherald(*run, "/none", status=127).stderr
    ibherald(*run, "/", status=126)
    assert "unwatched" in ibherald("run", "-s", "no..such", "--peers", "a", "true").stderr
    job = Job(fabric, *run[1:-1])
    job.process.terminate()
    assert job.end() == -signal.SIGTERM


@pytest.mark.parametrize("words, complaint", [
    ("-- true", "--peers"), ("--peers a", "needs a command"), ("--peers a[ true", "a["),
    ("--peers a --grace 5 true", "grace time"), ("--peers a --signal NONE true", "not a signal"),
    ("--peers a true --json", "write --")])
def test_wrong_usage_runs_nothing(words, complaint):
    assert complaint in ibherald("run", *words.split(), status=2).stderr


@pytest.mark.parametrize("pipe", ["", "| cat"])
def test_terminal_and_job_control(fabric, pipe):
    terminal, far_end = pty.openpty()
    shell = subprocess.Popen([*AFRESH, "setsid", "--ctty", "bash", "--norc", "--noediting", "-io",
                              "pipefail"],
                             env=environment(), stdin=far_end, stdout=far_end, stderr=far_end)
    fabric.processes.append(shell)

    def type_until(keys, wanted):
        os.write(terminal, keys.encode())
        shown = ""
        while wanted not in shown:
            assert select.select([terminal], [], [], PATIENCE)[0], shown
            shown += os.read(terminal, 4096).decode()

    type_until(f"{COMMAND} run -s {loopback()} --peers a -- sed -u s/i/o/ {pipe}\nping\n",
               "pong")
    job = os.tcgetpgrp(terminal)
    type_until("\x1a", "Stopped")
    assert status_of(job)["Name"] == "sed" and status_of(job)["State"].startswith("T")
    type_until("fg\nping\n", "pong")
    os.write(terminal, b"\x03")
    until(lambda: gone(job) and os.tcgetpgrp(terminal) == shell.pid)
    type_until("echo status $?\n", "status 130")
    os.close(terminal)
