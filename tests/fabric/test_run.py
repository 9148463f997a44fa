"""ibherald run."""
import json
import os
import pty
import select
import signal
import subprocess

import pytest
from harness import (FAST_PROBES, PATIENCE, environment, gone, ibherald, loopback, status_of,
                     until)
from jobs import AFRESH, COMMAND, Job
from simulation.topology import rail_fabric


def adapters(host, rails=range(10)):
    return [f"{host}-{n}" for n in rails]


@pytest.fixture
def gpus(build):
    """gpu00 to gpu03, with 8 compute rails and 2 storage ports each."""
    fabric = build(rail_fabric(2, 2))
    sm = fabric.manager("sm0", conf=FAST_PROBES).start()
    sm.await_hosts()
    return fabric, sm


def test_a_host_counts_and_a_single_port_only_if_it_is_chosen(gpus, tmp_path):
    fabric, sm = gpus
    usual = "-s", sm.address, "--grace", "0", "--peers", "gpu[00-03]"
    whole = Job(fabric, *usual, "--peers=login[1-3]", "--culprits", tmp_path / "culprits")
    compute = Job(fabric, *usual, "--ports", "mlx5_[0-7]")
    mistyped = Job(fabric, *usual, "--ports", "mlx5_[10-12]")
    assert json.loads((tmp_path / "culprits").read_text()) == {"hosts": "", "culprits": []}
    fabric.pull("gpu01-8")
    sm.events.expect("port.down gpu01 link_down")
    sm.await_probes(200)
    assert compute.runs()
    fabric.pull("gpu01-1")
    assert compute.end() == 75
    assert compute.said() == ["ending the job for gpu01: " + sm.events.take(1)[0]["text"]]
    sm.await_probes(200)
    assert whole.runs() and mistyped.runs()
    assert mistyped.said() == ["--ports matches no port that is up of: gpu[00-03]"]
    fabric.sim.do(*(f'Unlink "{name}"' for name in adapters("gpu02") + adapters("gpu03")))
    assert whole.end() == 75 and whole.said()[0].endswith("not watched: login[1-3]")
    written = json.loads((tmp_path / "culprits").read_text())
    assert written["hosts"] == "gpu[02-03]"
    assert {(c["host"], c["port"]["host"], c["reason"]) for c in written["culprits"]} == {
        ("gpu02", "gpu02", "link_down"), ("gpu03", "gpu03", "link_down")}


def test_port_that_was_down_at_the_start_is_named_and_never_counts(gpus):
    fabric, sm = gpus
    fabric.pull("gpu01-3")
    [down] = sm.events.take(1)
    job = Job(fabric, "-s", sm.address, "--peers", "gpu[00-03]", "--ports", "*", "--grace", "0")
    for step, kind in (fabric.plug, "port.up"), (fabric.pull, "port.down"):
        step("gpu01-3")
        sm.events.expect_types(kind)
    sm.await_probes(200)
    assert job.runs() and job.said() == [f"down from the start, and so not counted: {down['text']}"]
    fabric.pull("gpu01-4")
    assert job.end() == 75


def test_crash_needs_every_port_and_its_own_time(gpus):
    fabric, sm = gpus
    usual = "-s", sm.address, "--peers", "gpu[00-03]", "--ports", "*"
    hasty, patient = Job(fabric, *usual, "--grace", "100ms"), Job(fabric, *usual, "--grace", "10m")
    apart = Job(fabric, *usual, "--grace", "10m", "--signal", "sigusr1", IBHERALD_CRASH_GRACE="1s",
                script="trap 'sleep 0.2; echo saved; exit 0' USR1")
    fabric.crash(*adapters("gpu01", range(9)))
    sm.events.expect(*["host.down gpu01"] * 9)
    sm.await_time(1.5)
    assert hasty.runs() and apart.runs()
    fabric.crash("gpu01-9")
    assert hasty.end() == apart.end() == 75 and apart.process.stdout.read() == "saved\n"
    assert patient.runs()


def test_links_that_fall_beside_one_silent_port_have_the_grace_of_links(gpus):
    fabric, sm = gpus
    job = Job(fabric, "-s", sm.address, "--peers", "gpu01", "--grace", "10m", "--crash-grace", "0")
    rails = [name for name in fabric.topology.nodes if name.startswith("gpu01-")]
    fabric.crash(rails[0])
    sm.events.expect("host.down gpu01")
    sm.await_time(2.5)
    fabric.sim.do(*(f'Unlink "{rail}"' for rail in rails[1:]))
    until(lambda: not any("host_answers" in port for port in sm.get("/v1/ports")["ports"]))
    sm.await_time(1)
    assert job.runs()


@pytest.mark.slow
def test_default_times(fabric):
    sm = fabric.manager().start()
    sm.await_hosts()
    link, crash = (Job(fabric, "-s", sm.address, "--peers", name) for name in ("node05", "node06"))
    fabric.pull("node05")
    fabric.crash("node06")
    sm.await_time(20)
    assert crash.runs() and crash.end() == 75
    sm.await_time(25)
    assert link.runs() and link.end() == 75


@pytest.mark.parametrize("cable", [("node05",), ("leaf1", 5)])
def test_grace_counts_only_the_time_that_a_flapping_link_is_down(fabric, cable):
    fabric.pull("leaf1", 6)
    sm = fabric.manager().start()
    job = Job(fabric, "-s", sm.address, "--peers", "node0[1,5]", "--grace", "5s")
    while not any("flapping" in problems for problems in sm.problems().values()):
        fabric.pull(*cable)
        sm.await_time(0.2)
        fabric.plug(*cable)
        sm.sweep()
    sm.await_time(6)
    assert job.runs() and sm.states()["node05"] == "down"
    fabric.pull(*cable)
    assert job.end() == 75


def test_dry_run_only_says_it(fabric, sm):
    job = Job(fabric, "-s", sm.address, "--peers", "node05", "--grace", "0", "--dry-run")
    fabric.pull("node05")
    job.await_said("dry run: would end the job for node05: node05 mlx5_0 port 1 is down")
    assert job.runs()
    job.process.terminate()
    assert job.end() == -signal.SIGTERM and len(job.said()) == 1


def test_job_that_fails_by_itself_gets_the_verdict(gpus, tmp_path):
    fabric, sm = gpus
    culprits = tmp_path / "culprits"
    jobs = [Job(fabric, "-s", sm.address, "--peers", hosts, *more,
                script="trap 'kill $!; exit 3' USR1")
            for hosts, more in (("GPU[00-01]", ["--culprits", culprits]), ("gpu[02-03]", []))]
    fabric.pull("gpu01-3")
    sm.events.expect("port.down gpu01 link_down")
    sm.await_probes(200)
    for job in jobs:
        job.process.send_signal(signal.SIGUSR1)
        assert job.end() == 3
    unlucky, buggy = (job.said()[-1] for job in jobs)
    assert "the verdict on its hosts is fault: " in unlucky
    assert unlucky.endswith("gpu01 has lost mlx5_3 (1 of 10): no link to leaf0-3 port 2")
    assert "the verdict on its hosts is healthy: " in buggy
    assert json.loads(culprits.read_text())["hosts"] == "GPU01"


def test_every_group_of_a_heterogeneous_job_is_watched(fabric, sm):
    job = Job(fabric, SLURM_JOB_NODELIST="node01", SLURM_JOB_NODELIST_HET_GROUP_0="node01",
              SLURM_JOB_NODELIST_HET_GROUP_1="node[05-06]", IBHERALD_SERVER=sm.address,
              IBHERALD_GRACE="0")
    fabric.pull("node06")
    assert job.end() == 75


def test_token_file_may_come_late_and_be_rotated(fabric, tmp_path):
    servers, own = tmp_path / "tokens", tmp_path / "token"
    servers.write_text("first\n")
    servers.chmod(0o600)
    sm = fabric.manager(server=f"token_file = {servers}")
    sm.headers = {"Authorization": "Bearer first"}
    sm.start()
    job = Job(fabric, "-s", sm.address, "--peers", "node05", "--grace", "0",
              IBHERALD_TOKEN_FILE=str(own))
    assert job.runs() and f"cannot read {own}" in job.said()[0]
    own.write_text("first\n")
    job.await_said("a server answers again")
    for file in own, servers:
        file.write_text("second\n")
    sm.events.rest()
    fabric.pull("node05")
    assert job.end() == 75


def test_workers_in_sessions_of_their_own_are_signalled_and_then_killed(fabric, sm, tmp_path):
    worker = f"trap 'touch {tmp_path}/told' TERM; touch {tmp_path}/ready; while :; do sleep 1; done"
    job = Job(fabric, "-s", sm.address, "--peers", "node05", "--grace", "0", "--kill-after", "2s",
              script=f'more=$(setsid sh -c "{worker}" >/dev/null 2>&1 & echo $!)')
    until((tmp_path / "ready").exists)
    fabric.pull("node05")
    assert job.end() == 75 and len(job.pids) == 3 and (tmp_path / "told").exists()
    assert job.said()[-1] == "the job still runs after 2 s; killing it"


def test_logger_that_was_started_before_is_not_the_jobs(fabric, sm, tmp_path):
    script = (f"exec {COMMAND} run -s {sm.address} --peers node05 --grace 0 -- sh -c "
              f"'touch {tmp_path}/ready; sleep 600' 2> >(cat; echo whole)")
    program = fabric.run("bash", "-c", script)
    until((tmp_path / "ready").exists)
    fabric.pull("node05")
    assert list(iter(lambda: program.queue.get(timeout=PATIENCE), None))[-1] == b"whole\n"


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
    for name, value in [("SERVER", "no..such"), ("SERVER", "a/b"), ("CA_FILE", "/none"),
                        ("GRACE", "5")]:
        done = ibherald("run", "--peers", "a", "echo", "ran",
                        **{"IBHERALD_SERVER": loopback(), f"IBHERALD_{name}": value})
        assert value in done.stderr and done.stdout == "ran\n"
    job = Job(fabric, *run[1:-1])
    job.process.terminate()
    assert job.end() == -signal.SIGTERM


@pytest.mark.parametrize("words, complaint", [
    ("-- true", "--peers"), ("--peers a", "needs a command"), ("--peers a[ true", "a["),
    ("--peers a --grace 5 true", "grace time"), ("--peers a --signal NONE true", "not a signal"),
    ("--peers a --kill-after x true", "not a time"), ("--peers a --ports a/b true", "devices"),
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
