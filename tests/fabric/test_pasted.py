"""ibherald why: the times, rails, switch ports and routes in what people type and paste."""
import json
import os
from datetime import datetime, timedelta, timezone

import pytest
from harness import ibherald
from simulation.topology import rail_fabric
from test_why import ask, bounced, hosts  # noqa: F401


@pytest.fixture
def rails(build):
    fabric = build(rail_fabric(1, 3, rails=4, storage=0))
    return fabric, fabric.manager("sm0").start()


def names(answer):
    return [port["name"] for port in answer["ports"]]


def test_times_in_lines(sm):
    then = (datetime.now(timezone.utc) - timedelta(hours=3)).replace(microsecond=261598)
    yesterday = datetime.now(timezone.utc) - timedelta(days=1)
    for line, time in [
            (f"{then:%b %d %T %f} [3CF966C0] 0x02 -> ibherald: node05 is down", f"{then:%FT%T.%f}"),
            (f"{then:%b %d %T} 000123 [3CF966C0] 0x01 -> node05", f"{then:%FT%T}.000123"),
            (f"I{then:%m%d %T.%f} 1822062 store.py:7] lost node05", f"{then:%FT%T.%f}"),
            (f"[rank3]:[E{then:%m%d %T.%f}123 Group.cpp:616] lost node05", f"{then:%FT%T.%f}"),
            (f"{then:%a %b %d %T UTC %Y} node05 hangs", f"{then:%FT%T}"),
            (f"{then:%b %d %T} node05 kernel: [ 8123.456789] ib0: timeout", f"{then:%FT%T}"),
            ("node05 hung yesterday 14:02", f"{yesterday:%F}T14:02:00"),
            ("node05 yesterday 14:02", f"{yesterday:%F}T14:02:00"),
            (f"node05 {then:%H:%M}", f"{then:%FT%H:%M}:00"),
            (f"{then:%b\xa0%d %T} lost \x1b[1;31mnode05\x1b[0m", f"{then:%FT%T}"),
            (f'time="{then:%T}" node05 lost', f"{then:%FT%T}"),
            (f"{then:%T} node05 lost", f"{then:%FT%T}")]:
        for words in [line], line.split():
            answer = json.loads(ibherald("why", "--json", "-s", sm.address, "--", *words).stdout)
            assert answer["at"].startswith(time) and hosts(answer) == ["node05"], words
    assert max(ask(sm, "node05", "1w")["at"], ask(sm, "node05 1w")["at"]) < f"{yesterday:%F}"
    for line in "[node05:23:0:23] ib_mlx5_log.c:177 failed", "node05 gave up after 0:30:00":
        answer = ask(sm, line)
        assert answer["verdict"] == "healthy" and "at" not in answer, line


def test_a_time_that_is_not_understood_is_not_now(fabric, sm):
    for line in ["[ 8123.456789] node05 ib0: transmit timeout", "03/04/2026 14:02:11 node05 lost",
                 "Monday 14:02 node05 lost", "14:02 JST node05 lost",
                 "2026-02-30 14:02:11 node05 lost", "20260131 14:02:11 node05 lost",
                 "node05 hung on Jan 31st at 14:02"]:
        answer = ask(sm, line)
        assert answer["verdict"] == "unknown" and "not understood" in answer["text"], line
        assert ask(sm, line, "--at", "now")["verdict"] == "healthy"
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    assert "not understood" in sm.cli("why", "[8123.456789] node05 ib0: timeout").stdout


def test_a_peer_that_is_not_named_is_not_healthy(sm):
    answer = ask(sm, "[node13:mpi_rank_198] Got completion with error 12, dest rank=196")
    assert (answer["verdict"], hosts(answer)) == ("unknown", ["node13"])
    assert "does not name the peer" in answer["text"]
    for line in "[node13:mpi_rank_198] error 12, dest node05", "lost the peer node13":
        assert ask(sm, line)["verdict"] == "healthy"


def test_directed_routes(fabric, sm):
    sm.stop()
    sm.start()
    for source in ["--server", sm.address], ["--state-dir", sm.state_dir]:
        def why(line, **options):
            return json.loads(ibherald("why", "--json", *source, line, **options).stdout)

        assert hosts(why("Initial path = 0,1,5,2,2 Return path = 0,1,1,5")) == ["node05"]
        assert [s["name"] for s in why("Initial path: 0,1,5")["switches"]] == ["spine0"]
        lost = why("node05 Initial path = 0,1,77")
        assert lost["verdict"] == "unknown" and "cannot be followed" in lost["text"]


def test_a_rail_is_judged_alone(rails):
    fabric, sm = rails
    fabric.pull("gpu01-2")
    sm.events.expect("port.down gpu01 link_down")
    for rail, verdict, also in (3, "healthy", 1), (2, "fault", 0):
        for line in ["gpu01 mlx5_%d", "gpu01:mlx5_%d", "gpu01/mlx5_%d", "gpu01 mlx5_%d:1",
                     "gpu01 hca mlx5_%d", "gpu01 mlx5_%d port 1",
                     "[gpu01:1:0:1] ib_mlx5_log.c:171 retry count exceeded on mlx5_%d:1/IB",
                     "gpu01:77:78 [0] NCCL WARN got completion with status=12 hca mlx5_%d"]:
            for words in [line % rail], (line % rail).split():
                answer = ask(sm, *words)
                assert (answer["verdict"], names(answer), len(answer["also"])) == (
                    verdict, [f"gpu01 mlx5_{rail}"], also), words
    assert "\nalso: since" in sm.cli("why", "gpu01:mlx5_3").stdout
    assert names(ask(sm, "gpu[00-01]:mlx5_3")) == ["gpu00 mlx5_3", "gpu01 mlx5_3"]
    assert ask(sm, "[gpu00:1:0:1] lost gpu01 while on mlx5_3:1/IB")["verdict"] == "fault"
    assert names(ask(sm, "[gpu00:1:0:1] on mlx5_0:1/IB\r[gpu01:1:0:1] on mlx5_3:1/IB")) == [
        "gpu00 mlx5_0", "gpu01 mlx5_3"]
    absent = ask(sm, "gpu01:mlx5_9")
    assert absent["verdict"] == "fault" and "all its ports count" in absent["notes"][0]["text"]
    fabric.pull("leaf0-0")
    sm.events.expect_any_order("switch.down leaf0-0", "port.down gpu00 unreachable",
                               "port.down gpu01 unreachable", "port.down gpu02 unreachable")
    answer = ask(sm, "gpu00:mlx5_3")
    assert answer["verdict"] == "healthy" and answer["also"][0]["type"] == "switch.down"


def test_a_crash_bears_on_each_rail(rails):
    fabric, sm = rails
    sm.await_hosts()
    fabric.crash(*(f"gpu01-{n}" for n in range(4)))
    sm.events.expect_any_order("host.down gpu01", "host.down gpu01", "host.down gpu01",
                               "host.down gpu01")
    assert [ask(sm, f"gpu01:mlx5_{n}")["verdict"] for n in range(4)] == ["fault"] * 4


def test_a_switch_port_is_judged_alone(fabric, sm):
    [leaf] = [s for s in sm.get("/v1/switches")["switches"] if s["name"] == "leaf1"]
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    for num, verdict, also in (3, "healthy", 1), (2, "fault", 0):
        for line in ["leaf1 port %d", "errors on leaf1:%d again",
                     f"GUID {leaf['node_guid']} port %d: [LinkDownedCounter == 1]",
                     f'Errors for "leaf1"\n GUID {leaf["node_guid"]} port %d: [Symbol == 9]',
                     f"node {leaf['node_guid']} (leaf1) port %d timed out"]:
            for words in [line % num], (line % num).split():
                answer = ask(sm, *words)
                assert (answer["verdict"], len(answer["also"])) == (verdict, also), words
    own = next(line for line in sm.log().splitlines() if "node05" in line and "is down" in line)
    assert ask(sm, own)["verdict"] == "fault"


def test_since_and_until(bounced):  # noqa: F811
    for since, until, verdict in [("13:00", "14:00", "healthy"), ("13:00", "15:00", "fault"),
                                  ("14:03", "17:00", "healthy"), ("11:00", "13:00", "unknown")]:
        assert ask(bounced, "node05", "--since", f"2026-01-31 {since}",
                   "--until", f"2026-01-31 {until}")["verdict"] == verdict
    assert ask(bounced, "node05", "--since", "2026-01-31 13:00")["verdict"] == "fault"
    for args, complaint in [("--since 1h --at 1h", "either --since or --at"),
                            ("--until 1h --around 1h", "either --until or --around"),
                            ("--until 1h", "needs --since"), ("--since 1h --until 2h", "before")]:
        assert complaint in bounced.cli("why", "node05", *args.split(), status=2).stderr


def test_each_run_of_a_requeued_job(bounced, tmp_path):  # noqa: F811
    def slurm(scontrol, *runs):
        lines = "".join(f"{nodes}|2026-01-31T{start}:00|2026-01-31T{end}:00|77\n"
                        for nodes, start, end in runs)
        for name, script in [("scontrol", scontrol),
                             ("sacct", f"case $* in *--duplicates*) printf '{lines}';; esac")]:
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    last = ("node[06-07]", "15:00", "16:00")
    controller = ("echo JobId=77 Restarts=1 StartTime=2026-01-31T15:00:00 "
                  "EndTime=2026-01-31T16:00:00 'NodeList=node[06-07]'")
    for scontrol in "exit 1", controller:
        env = slurm(scontrol, ("node[04-05]", "13:00", "14:03"), last)
        answer = ask(bounced, "--job", "77", **env)
        assert answer["verdict"] == "fault" and answer["text"].startswith("run 1 of 2: ")
        assert [(run["verdict"], hosts(run)) for run in answer["runs"]] == [
            ("fault", ["node04", "node05"]), ("healthy", ["node06", "node07"])]
        assert "other run: healthy: run 2 of 2" in bounced.cli("why", "--job", "77", **env).stdout
    # node05 was away between the runs.
    env = slurm("exit 1", ("node05", "13:00", "14:00"), ("node05", "15:00", "16:00"))
    assert ask(bounced, "--job", "77", **env)["verdict"] == "healthy"
    answer = ask(bounced, "--job", "77", **slurm(controller))
    assert answer["verdict"] == "unknown" and "requeued" in answer["text"]
