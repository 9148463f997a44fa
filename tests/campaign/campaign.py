"""The trial: rounds of faults and disturbances, after each of which every output is checked."""
import random
import sys
import tempfile
import time
from collections import Counter
from datetime import datetime, timedelta, timezone
from pathlib import Path

import outputs
from cluster import HOSTS, RAILS, Cluster, adapters, leaf_of
from jobs import Job
from outputs import HOLE, HOST, LEAF, RAIL, UPLINK, WORN

COUNTS = ["false all-clears", "false alarms", "misses", "wrong blame"]
DISTURBANCES = ["takeover", "split", "kill", "freeze", "silence", "full_disk", "damaged_files"]
PATIENCE = 30
# A host that is one of many waits a minute or more, and a stray alert ends within two.
PAGERS_PATIENCE = 240
# A host whose links fall again sooner than this after their return counts as never back.
RESET_TIME = 4
# No route or counter goes unread for longer than this, even if one reading of it is lost.
UNREAD_TIME = timedelta(seconds=25)


class Campaign:
    def __init__(self, cluster, seed):
        self.cluster, self.chance = cluster, random.Random(seed)
        self.counts = Counter()
        self.chat = outputs.LastWords(cluster.chat)
        self.past, self.bad_cables, self.disturbances = [], set(), []
        self.breaks, self.wears, self.last_lost = [], [], set()

    def judge(self, what, ask, truth, patience=PATIENCE, lacking="false all-clears",
              extra="false alarms"):
        deadline = time.monotonic() + patience
        while (said := set(ask())) != truth and time.monotonic() < deadline:
            time.sleep(0.2)
        for count, findings in (lacking, truth - said), (extra, said - truth):
            self.counts[count] += len(findings)
            if findings:
                print(f"  {count} by {what}: {sorted(findings)}", flush=True)

    def choose_faults(self):
        """Each is its truth, the hosts that it bears on, and how to make it and to mend it."""
        c, chance = self.cluster, self.chance
        off, crashed, lamed, worn = chance.sample(HOSTS, 4)
        rail = chance.choice(adapters(lamed)[:RAILS])
        leaf = chance.choice(sorted({leaf_of(a) for host in HOSTS for a in adapters(host)[:RAILS]}
                                    - {leaf_of(rail)}))
        on_leaf = [a for host in HOSTS for a in adapters(host) if leaf_of(a) == leaf]
        faults = [
            ((HOST, off), [off], lambda how: c.do(how, adapters(off))),
            ((HOST, crashed), [crashed], lambda how: (
                c.fabric.crash if how == "Unlink" else c.fabric.revive)(*adapters(crashed))),
            ((RAIL, lamed), [lamed], lambda how: c.do(how, [rail])),
            ((LEAF, leaf), [a.split("-")[0] for a in on_leaf], lambda how: c.do(how, [leaf])),
            ((WORN, worn), [worn], lambda how: c.wear(how, worn)),
            # No route between the hosts crosses this one.
            ((UPLINK, "store0"), [], lambda how: c.uplink(how, "store0"))]
        chosen = chance.sample(faults, chance.randint(2, 3))
        truth = {fault[0] for fault in chosen}
        if (RAIL, lamed) in truth:
            self.bad_cables.add((RAIL, c.fabric.topology.nodes[rail].description))
        self.bad_cables |= truth & {(UPLINK, "store0")}
        return chosen

    def disturb(self):
        """Each kind comes once before any comes again."""
        if not self.disturbances:
            self.disturbances = self.chance.sample(DISTURBANCES, len(DISTURBANCES))
        name = self.disturbances.pop()
        print(f"  {name}", flush=True)
        getattr(self.cluster, name)()

    def check_present(self, truth, affected):
        c = self.cluster
        for engine in c.engines:
            self.judge(f"/v1/faults of {engine.node}", lambda: outputs.of_faults(engine), truth)
            self.judge(f"/metrics of {engine.node}", lambda: outputs.of_metrics(engine), truth)
        self.judge("check", lambda: outputs.of_check(c.servers), truth)
        verdicts = {("fault", host) for host in affected}
        self.judge("why", lambda: outputs.of_why(c.servers), verdicts)
        self.past.append((datetime.now(timezone.utc), verdicts))
        self.judge("chat", self.chat, truth, PAGERS_PATIENCE, lacking="misses")
        self.judge("Alertmanager", lambda: outputs.of_alerts(c.alerts), truth, PAGERS_PATIENCE,
                   lacking="misses")

    def run_round(self):
        c = self.cluster
        faults = self.choose_faults()
        truth = {fault[0] for fault in faults}
        print(f"round with {sorted(truth)}", flush=True)
        if self.last_lost & {host for _, hosts, _ in faults for host in hosts}:
            time.sleep(RESET_TIME)
        self.last_lost = {name for kind, name in truth if kind == HOST}
        jobs = {host: Job(c.fabric, "-s", c.servers, "--peers", host, "--grace", "2s")
                for host in HOSTS}
        for (kind, name), _, act in faults:
            act("Unlink")
            if kind == WORN:
                self.wears.append((datetime.now(timezone.utc), {name}))
            time.sleep(self.chance.random())
        c.master.sweep()
        self.disturb()
        self.check_present(truth, {host for _, hosts, _ in faults for host in hosts})
        self.judge("run", lambda: {(HOST, host) for host, job in jobs.items() if not job.runs()},
                   {fault for fault in truth if fault[0] == HOST}, lacking="misses")
        for job in jobs.values():
            job.process.terminate()
        for _, _, act in faults:
            act("ReLink")
        c.master.sweep()
        self.disturb()
        self.check_present(set(), [])

    def break_a_route(self):
        """This has a round of its own, as the sweeps for other faults would mend it by chance."""
        c, victim = self.cluster, self.chance.choice(HOSTS[3:])
        leaf = leaf_of(self.chance.choice(adapters(HOSTS[0])[:RAILS]))
        print(f"round with a wrong entry for {victim} in {leaf}", flush=True)
        right = c.route(leaf, f"{victim}-0", 1)
        affected = {*HOSTS[:3], victim}
        self.breaks.append((datetime.now(timezone.utc), affected))
        self.chance.choice([c.kill, c.freeze, c.silence])()
        self.check_present({(HOLE, leaf)}, affected)
        c.route(leaf, f"{victim}-0", right)
        self.check_present(set(), [])

    def why_at(self, moment):
        return outputs.of_why(self.cluster.servers, "--at", moment.isoformat())

    def check_past(self):
        """Between two readings of what broke meanwhile, "unknown" is the right answer."""
        servers = self.cluster.servers
        for moment, verdicts in self.past:
            excused = {("unknown", host) for broken_at, hosts in self.breaks + self.wears
                       for host in hosts if moment < broken_at < moment + UNREAD_TIME}
            self.judge(f"why at {moment}", lambda: self.why_at(moment) - excused, verdicts,
                       patience=0)
        for moment, hosts in self.breaks:
            self.judge(f"why at {moment}, when a route broke",
                       lambda: {host for _, host in self.why_at(moment)}, hosts, patience=0)
        for moment, hosts in self.wears:
            self.judge(f"why at {moment}, when a cable wore",
                       lambda: {host for _, host in self.why_at(moment)} & hosts, hosts, patience=0)
        self.judge("report", lambda: outputs.of_report(servers), self.bad_cables, patience=0,
                   lacking="misses", extra="wrong blame")


def main(seed, rounds):
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder))
        try:
            campaign = Campaign(cluster, seed)
            for number in range(rounds):
                campaign.run_round()
                if number % 4 == 0:
                    campaign.break_a_route()
            campaign.check_past()
        finally:
            cluster.close()
    print(", ".join(f"{campaign.counts[count]} {count}" for count in COUNTS))
    return any(campaign.counts.values())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
