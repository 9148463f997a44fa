"""The prolog and the epilog, which slurmctld runs.

They keep a note of each run in the job's AdminComment, as Slurm forgets when a run began as soon
as it requeues the job.
"""
import argparse
import fcntl
import os
import re
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import List

from .binding import Binder, claims, short
from .fabric import Fabric, ask, reach
from .service import Failure, given_servers, run, say
from .slurm_drains import ACCEPT
from .slurm_nodes import fold, names_of, plain, read_nodes
from .slurm_state import State
from .verdict import judge

REQUEUE = 75
REFUSALS_MAX = 3
NOTES_MAX = 6
STATUS_SECONDS = 1
FILE_MAX = 4 << 20
NOTE = re.compile(r" ?\{ibherald run (\d+): ([^{}]*)\}")
BEGAN, REFUSED = "began at ", "requeued, as "
FIELDS = ("JobID", "JobArrayID", "BatchFlag", "Requeue", "RestartCnt", "StartTime",
          "admin_comment")


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class Job:
    def __init__(self) -> None:
        self.id = os.environ.get("SLURM_JOB_ID", "")
        self.nodes = os.environ.get("SLURM_JOB_NODELIST", "")
        if not self.id.isdigit() or not self.nodes:
            raise Failure("this is for slurmctld to run, with SLURM_JOB_ID and SLURM_JOB_NODELIST")
        os.environ["SLURM_TIME_FORMAT"] = "%s"
        # The id of an array's last task, or of a heterogeneous job's first part, stands for all.
        lines = run("squeue", "--all", "--noheader", "--states=all", f"--jobs={self.id}",
                    "--Format=" + ",".join(f"{field}:0|" for field in FIELDS))
        found = re.search(rf"^{self.id}" + r"\|([^|]*)" * 5 + r"\|((?s:.*?))\|$", lines, re.M)
        if not found:
            raise Failure(f"Slurm knows no job {self.id}")
        self.own_id, batch, requeue, restarts, self.start, comment = found.groups()
        self.can_requeue, self.restarts = batch != "0" and requeue == "1", int(restarts)
        self.notes = {int(number): text for number, text in NOTE.findall(comment)}
        self.others = NOTE.sub("", comment).strip() if comment != "(null)" else ""
        self.names = names_of(read_nodes(self.nodes))
        is_same = all(name == short(host) for name, host in self.names.items())
        self.hosts = self.nodes if is_same else fold(",".join(map(short, self.names.values())))

    def comment(self) -> str:
        return " ".join([self.others] + [f"{{ibherald run {number}: {text}}}" for number, text
                                         in sorted(self.notes.items())[-NOTES_MAX:]]).strip()

    def write(self, number: int, text: str) -> None:
        self.notes[number] = plain(text, 400)
        run("scontrol", "update", f"JobId={self.own_id}", f"AdminComment={self.comment()}")


def verdict_file(args: argparse.Namespace) -> Path:
    """Each user has one. The job's own files are closed to Slurm's user."""
    folder: Path = args.verdict_dir or args.state_file.parent / "verdicts"
    return folder / Path(os.environ.get("SLURM_JOB_USER", "nobody")).name


def problems_of(job: Job, args: argparse.Namespace) -> List[str]:
    fabric = Fabric(timeout=STATUS_SECONDS, hosts=job.hosts)
    bindings = State(args.state_file).bindings
    Binder(ACCEPT).learn(fabric, job.names, bindings)
    return [problem.text for name in job.names
            for problem in judge(fabric, bindings.get(name, [])).problems]


def prolog(args: argparse.Namespace) -> int:
    job = Job()
    number = job.restarts + 1
    job.write(number, f"{BEGAN}{stamp(time.time())}; its verdict goes to {verdict_file(args)}")
    refusals = sum(text.startswith(REFUSED) for text in job.notes.values())
    # Slurm would cancel a job that it cannot requeue, and that job may well have survived.
    if not job.can_requeue or refusals >= REFUSALS_MAX:
        return 0
    problems = problems_of(job, args)
    if not problems:
        return 0
    if args.dry_run:
        say(f"dry run: would have requeued job {job.id}, as {problems[0]}")
        return 0
    job.write(number, REFUSED + problems[0])
    say(f"requeueing job {job.id}, as {problems[0]}")
    return REQUEUE


def targets_of(job: Job, args: argparse.Namespace, servers: List[str]) -> List[str]:
    """A node whose name another port bears too is asked about by the GUIDs of its own."""
    own = State(args.state_file).bindings
    ports = ask(servers, "ports", "--host", job.hosts, timeout=2)["ports"]
    disputed = [node for node, claimed in claims(ports, job.names).items()
                if node in own and any(port["guid"] not in own[node] for port in claimed)]
    if not disputed:
        return [job.hosts]
    others = [short(host) for node, host in job.names.items() if node not in disputed]
    guids = [guid for node in disputed for guid in own[node]]
    return guids + [fold(",".join(others))] if others else guids


def verdict_for(job: Job, args: argparse.Namespace, since: str) -> str:
    servers, errors = reach(given_servers(), STATUS_SECONDS)
    if not servers:
        return "unknown: no server answers"
    try:
        targets = targets_of(job, args, list(servers))
        answer = ask(list(servers), "why", "--since", since, *targets, timeout=8)
    except (Failure, ValueError) as failure:
        return f"unknown: {failure}"
    return f"{answer['verdict']}: {answer['text']}" + "; a server did not answer" * bool(errors)


def append(path: Path, line: str) -> None:
    os.umask(0o022)
    path.parent.mkdir(exist_ok=True)
    with open(path.parent / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists() and path.stat().st_size > FILE_MAX:
            path.replace(f"{path}.old")
        with open(path, "a") as file:
            file.write(line + "\n")


def epilog(args: argparse.Namespace) -> int:
    job = Job()
    number = max(job.notes, default=job.restarts + 1)
    note = job.notes.get(number, "")
    if note.startswith(BEGAN):
        verdict = verdict_for(job, args, note[len(BEGAN):].partition(";")[0])
    elif note.startswith(REFUSED):
        verdict = note
    elif job.start.isdigit() and not job.restarts:
        verdict = verdict_for(job, args, stamp(int(job.start)))
    else:
        number, verdict = number + bool(job.notes), "unknown: the prolog did not note its start"
    # Slurm changes no job that has finished, and so this is only for one that was requeued.
    with suppress(Failure):
        job.write(number, verdict)
    try:
        name = job.id if job.own_id == job.id else f"{job.id} ({job.own_id})"
        append(verdict_file(args), f"job {name} run {number} on {job.nodes}: {job.notes[number]}")
    finally:
        # The job's record went to the accounting before this ran. A site without one refuses this.
        with suppress(Failure):
            run("sacctmgr", "--immediate", "modify", "job", "where", f"JobId={job.id}", "set",
                f"AdminComment={job.comment()}", timeout=3)
    return 0
