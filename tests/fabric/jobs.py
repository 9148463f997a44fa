"""A job under ibherald run."""
import subprocess

from harness import PATIENCE, PREFIX, environment, gone, on_host, until

COMMAND = str(PREFIX / "bin/ibherald")
# Tests that run in the background have inherited some signals as ignored.
AFRESH = ["env", "--default-signal"]


class Job:
    """A shell script that has a child, and that has printed the ids of both."""

    def __init__(self, fabric, *options, script="", host=None, **env):
        self.log = fabric.folder / f"job{len(fabric.processes)}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*AFRESH, *on_host(host), COMMAND, "run", *options, "--", "sh", "-c",
                 f"{script}\nsleep 600 & echo $$ $! $more; while :; do wait; sleep 0.1; done"],
                env=environment(**env), stdout=subprocess.PIPE, stderr=log, text=True)
        fabric.processes.append(self.process)
        self.pids = list(map(int, self.process.stdout.readline().split()))

    def said(self):
        return [line.removeprefix("ibherald: ") for line in self.log.read_text().splitlines()]

    def await_said(self, words):
        until(lambda: words in self.log.read_text(), words)

    def runs(self):
        return self.process.poll() is None and not any(map(gone, self.pids))

    def end(self):
        status = self.process.wait(PATIENCE)
        until(lambda: all(map(gone, self.pids)), "the job's processes to end")
        return status
