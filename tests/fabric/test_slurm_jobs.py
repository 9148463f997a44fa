"""The prolog and the epilog, installed as the manual says, with jobs under Debian's Slurm."""
import os
import re
import signal
import subprocess

import pytest
from harness import FAST_COUNTERS, FAST_PROBES, ROOT, until
from simulation.topology import rail_fabric
from slurm import Slurm

pytestmark = pytest.mark.slow

RECIPE = re.search(r"## Jobs.*?```sh\n(.*?)```", (ROOT / "docs/slurm.md").read_text(), re.S)[1]
WAIT = "#!/bin/sh\ntouch began-$SLURM_JOB_ID\nuntil rm end 2>/dev/null; do sleep 0.05; done\n"


@pytest.fixture
def fabric(build):
    topology = rail_fabric(2, 2, 2, 0)
    topology.host("liar", description="gpu01 mlx5_7")
    return build(topology)


@pytest.fixture
def sm(fabric):
    sm = fabric.manager("sm0", conf=FAST_PROBES + FAST_COUNTERS).start()
    sm.await_status(lambda s: s["inspected"])
    return sm


@pytest.fixture
def slurm(fabric, sm):
    slurm = Slurm(fabric, sm, nodes=range(4), name="gpu", runs_jobs=True,
                  conf="SchedulerParameters=sched_interval=1,batch_sched_delay=0\n")
    env = {**slurm.env, "PATH": f"{ROOT}/contrib/slurm:{slurm.env['PATH']}",
           "OPTIONS": f"--state-file {fabric.folder}/own.json"}
    (fabric.folder / "ibherald.env").write_text("".join(f'{k}="{v}"\n' for k, v in env.items()))
    recipe = RECIPE.replace("/etc/slurm", str(fabric.folder)).replace("systemctl", ":")
    subprocess.run(["sh", "-ec", recipe], cwd=ROOT, check=True)
    slurm.restart()
    yield slurm
    slurm.cancel_all()


def verdicts(slurm, number, count):
    """Those of that job, from its owner's file, once there are so many."""
    def read():
        slurm.hurry(number)
        found = re.findall(rf"^job (?:{number}|\d+ \({number}\)) (.*)",
                           (slurm.fabric.folder / "verdicts/root").read_text(), re.M)
        return len(found) >= count and found
    return until(read, "the verdicts")


def test_each_run_gets_its_verdict(fabric, sm, slurm):
    number = slurm.submit(WAIT, "-w", "gpu[00-01]", "--hold")
    slurm.control("update", f"JobId={number}", "AdminComment=the site's | own")
    slurm.control("release", number)
    until((fabric.folder / f"began-{number}").exists)
    fabric.pull("gpu01-1")
    sm.events.expect("port.down gpu01 link_down")
    fabric.plug("gpu01-1")
    until(lambda: sm.cli("check", "gpu01", status=None).returncode == 0)
    slurm.control("requeue", number)
    until(lambda: slurm.hurry(number) or "run 2: began" in slurm.control("show", "job", number))
    assert re.search(r"AdminComment=the site's \| own \{ibherald run 1: fault: .*\} "
                     rf".* goes to {fabric.folder}/verdicts/root\}}",
                     slurm.control("show", "job", number))
    (fabric.folder / "end").touch()
    first, second = verdicts(slurm, number, 2)
    assert re.match(r"run 1 on gpu\[00-01\]: fault: at .* gpu01 had lost mlx5_1", first)
    assert second.startswith("run 2 on gpu[00-01]: healthy: ") and second.count("gpu[00-01]") == 2

    array = slurm.submit("#!/bin/sh\n", "--array=1-2")
    for task in 1, 2:
        assert re.match(r"run 1 on gpu\d+: healthy", *verdicts(slurm, f"{array}_{task}", 1))


def test_fault_of_a_port_that_only_bears_its_name_is_not_the_jobs(fabric, sm, slurm):
    slurm.start_handler()
    number = slurm.submit(WAIT, "-w", "gpu[00-01]")
    until((fabric.folder / f"began-{number}").exists)
    fabric.sim.do('Link "liar"[1] "edge0"[4]')
    slurm.await_said("also calls itself gpu01")
    fabric.pull("liar")
    sm.await_status(lambda s: s["ports"]["down"] == 1)
    (fabric.folder / "end").touch()
    assert verdicts(slurm, number, 1)[0].startswith("run 1 on gpu[00-01]: healthy: ")


def test_prolog_requeues_but_ends_nothing(fabric, sm, slurm):
    fabric.pull("leaf0-1")
    sm.await_status(lambda s: s["ports"]["down"] == 2)
    number = slurm.submit("#!/bin/sh\n", "-w", "gpu00")
    *refused, last = verdicts(slurm, number, 4)
    assert refused == [f"run {n} on gpu00: requeued, as Switch leaf0-1 is down" for n in (1, 2, 3)]
    assert last.startswith("run 4 on gpu00: fault: ")
    until(lambda: slurm.job(number)["JobState"] == "COMPLETED")
    subprocess.run(["srun", "-w", "gpu01", "true"], env=slurm.env, check=True, timeout=30)
    for options in ["-w", "gpu01", "--no-requeue"], ["-w", "gpu02"]:
        number = slurm.submit("#!/bin/sh\n", *options)
        until(lambda: slurm.job(number)["JobState"] == "COMPLETED")
        assert slurm.job(number)["Restarts"] == "0"

    # A server that takes connections and never answers is the one that could hold a job up.
    frozen = [sm.process.pid, sm.helper("engine"), sm.helper("server")]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    try:
        number = slurm.submit("#!/bin/sh\n", "-w", "gpu00")
        assert verdicts(slurm, number, 1) == ["run 1 on gpu00: unknown: no server answers"]
        until(lambda: slurm.job(number)["JobState"] == "COMPLETED")
    finally:
        for pid in reversed(frozen):
            os.kill(pid, signal.SIGCONT)
