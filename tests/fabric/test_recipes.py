"""The manual's recipes for jobs, as they are written, under a real Slurm."""
import re

import pytest
from harness import PATIENCE, ROOT, until
from slurm import Slurm

pytestmark = pytest.mark.slow

PLAIN, REQUEUE, _ = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/jobs.md").read_text(), re.S)


@pytest.fixture
def slurm(fabric, sm):
    slurm = Slurm(fabric, sm, nodes=range(1, 7), runs_jobs=True)
    yield slurm
    slurm.cancel_all()


def train(fabric, lines):
    (fabric.folder / "train").write_text(f"#!/bin/sh\n{lines}\n")
    (fabric.folder / "train").chmod(0o755)


def await_end(slurm, number):
    until(lambda: slurm.job(number)["JobState"] in ("FAILED", "COMPLETED"), patience=2 * PATIENCE)
    job = slurm.job(number)
    return job["JobState"], job["ExitCode"], job["Restarts"]


@pytest.mark.parametrize("status, state", [(0, "COMPLETED"), (1, "FAILED"), (75, "FAILED")])
def test_job_keeps_its_own_status(fabric, slurm, status, state):
    train(fabric, f"exit {status}")
    assert await_end(slurm, slurm.submit(REQUEUE, "-N2")) == (state, f"{status}:0", "0")


def test_job_is_requeued_without_its_culprits_and_not_for_ever(fabric, slurm):
    train(fabric, "touch started-${SLURM_RESTART_COUNT:-0}; exec sleep 600")
    number = slurm.submit(REQUEUE, "-N2", "--exclude=node01", IBHERALD_GRACE="0")
    excluded = {"node01"}
    for run in range(4):
        until(lambda: slurm.hurry(number) or (fabric.folder / f"started-{run}").exists(),
              patience=2 * PATIENCE)
        nodes = slurm.control("show", "hostnames", slurm.job(number)["NodeList"]).split()
        assert not excluded & set(nodes)
        excluded.add(nodes[-1])
        fabric.pull(nodes[-1])
    assert await_end(slurm, number) == ("FAILED", "75:0", "3")


@pytest.mark.parametrize("option, saves", [("", False), ("--signal USR1", True)])
def test_srun_kills_on_term_and_passes_on_usr1(fabric, slurm, option, saves):
    train(fabric, "trap 'sleep 1; touch saved; exit' TERM USR1; touch started-$SLURMD_NODENAME\n"
                  "while :; do sleep 0.1; done")
    script = "#!/bin/sh\n" + PLAIN.replace(" -- ", f" {option} -- ")
    number = slurm.submit(script, "-w", "node0[1-2]", IBHERALD_GRACE="0")
    until(lambda: len(list(fabric.folder.glob("started-*"))) == 2)
    fabric.pull("node02")
    assert await_end(slurm, number) == ("FAILED", "75:0", "0")
    assert (fabric.folder / "saved").exists() == saves
