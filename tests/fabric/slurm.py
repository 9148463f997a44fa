"""Debian's Slurm, with all its nodes on this host."""
import os
import re
import socket
import subprocess

from harness import PREFIX, ROOT, SLOT, environment, loopback, until
from simulation.simulator import program, stop


class Slurm:
    """A slurmctld and the handler, and a slurmd for each node if it is to run jobs."""

    def __init__(self, fabric, sm, timeout=0, nodes=range(16), runs_jobs=False, name="node",
                 conf=""):
        self.fabric, folder = fabric, fabric.folder
        (folder / "munge.key").write_bytes(os.urandom(64))
        fabric.daemon(program("munged"), "-F", "-f", f"--socket={folder}/munge", *(
            f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")))
        until((folder / "munge").exists)
        port = 20000 + SLOT * 20
        (folder / "slurm.conf").write_text(
            f"ClusterName=test\nSlurmctldHost={socket.gethostname().split('.')[0]}(127.0.0.1)\n"
            f"SlurmctldPort={port}\n"
            f"AuthInfo=socket={folder}/munge,cred_expire=5\n"
            f"CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nSlurmUser=root\n"
            f"SlurmdTimeout={timeout}\nSlurmdSpoolDir={folder}/%n\nSlurmdPidFile={folder}/%n.pid\n"
            f"StateSaveLocation={folder}\nSlurmctldPidFile={folder}/slurmctld.pid\n"
            "RebootProgram=/bin/true\nProctrackType=proctrack/linuxproc\nMailProg=/bin/true\n"
            + "".join(f"NodeName={name}{n:02} NodeAddr={'127.0.0.1' if runs_jobs else loopback()} "
                      f"Port={port + 1 + i} State=IDLE\n" for i, n in enumerate(nodes))
            + "PartitionName=all Nodes=ALL Default=YES\n" + conf)
        self.env = environment(SLURM_CONF=str(folder / "slurm.conf"), IBHERALD_SERVER=sm.address,
                               PATH=f"{PREFIX}/bin:{os.environ['PATH']}")
        # Under any other name it runs no prolog.
        (folder / "slurmctld").symlink_to(program("slurmctld-wlm"))
        self.launch()
        for n in nodes if runs_jobs else ():
            (folder / f"{name}{n:02}").mkdir()
            fabric.daemon(program("slurmd-wlm"), "-D", "-N", f"{name}{n:02}", "-d",
                          program("slurmstepd-wlm"), env=self.env)
        self.handler = [ROOT / "contrib/slurm/ibherald-slurm", "--state-file", folder / "own.json"]

    def launch(self):
        self.process = self.fabric.daemon(self.fabric.folder / "slurmctld", "-D", env=self.env)
        until(lambda: "UP" in self.control("ping", check=False))

    def restart(self):
        stop(self.process)
        self.launch()

    def start_handler(self, *options):
        handler = self.fabric.daemon(*self.handler, "--resume-after", "1", *options, env=self.env)
        until((self.fabric.folder / "own.json").exists)
        return handler

    def control(self, *args, check=True):
        return subprocess.run(["scontrol", *args], env=self.env, check=check, text=True,
                              capture_output=True).stdout

    def submit(self, script, *options, **env):
        (self.fabric.folder / "job.sh").write_text(script)
        return subprocess.check_output(["sbatch", "--parsable", *options, "job.sh"], text=True,
                                       env={**self.env, **env}, cwd=self.fabric.folder).strip()

    def job(self, number):
        return dict(re.findall(r"(\S+?)=(\S*)", self.control("show", "job", number)))

    def hurry(self, number):
        """Slurm makes a requeued job wait, and then looks at it only once a minute."""
        if self.job(number)["JobState"] == "PENDING":
            self.control("update", f"JobId={number}", "StartTime=now", check=False)

    def cancel_all(self):
        """A job's processes would outlive its slurmd."""
        subprocess.run(["scancel", "--me"], env=self.env, check=True)
        until(lambda: not subprocess.check_output(["squeue", "--noheader"], env=self.env))

    def reason(self, node):
        found = re.search(r"Reason=(.*) \[", self.control("show", "node", node))
        return found and found[1]

    def reasons(self):
        lines = subprocess.check_output(["sinfo", "-RNh", "-o", "%N %E"], env=self.env, text=True)
        return dict(line.split(" ", 1) for line in lines.splitlines())

    def said(self):
        return (self.fabric.folder / "ibherald-slurm.out").read_text()

    def await_said(self, words, count=1):
        until(lambda: self.said().count(words) >= count, words)
