"""The server's memory under an hour of clients that come and go, while cables fall."""
import itertools
import random
import selectors
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from rig import memory
from world import World

PORTS, STREAMS, MINUTES = 4096, 500, 60
STEP_SECONDS, QUESTION_SECONDS = 0.04, 0.5
ROUTES = ["/v1/status", "/metrics", "/v1/incidents", "/v1/why?q=n{0}", "/v1/ports?host=n{0}",
          "/v1/faults", "/v1/links?peer=n{0}", "/v1/hosts?host=n{0}", "/v1/path?from=n0&to=n{0}",
          "/v1/switches"]


class Clients:
    def __init__(self, world):
        self.world, self.streams = world, deque()
        self.selector, self.random = selectors.DefaultSelector(), random.Random(1)

    def host(self):
        return self.random.randrange(1, PORTS // 8)

    def replace_stream(self):
        """One in twenty takes every event, and the others those of a host, with its state."""
        query = "" if self.random.random() < 0.05 else f"host=n{self.host()}&state=all"
        self.streams.append(self.world.subscribe(query))
        self.selector.register(self.streams[-1], selectors.EVENT_READ)
        if len(self.streams) > STREAMS:
            self.selector.unregister(self.streams[0])
            self.streams.popleft().close()

    def read_until(self, deadline):
        while (left := deadline - time.monotonic()) > 0:
            for key, _ in self.selector.select(left):
                assert key.fileobj.recv(1 << 20), "the server has ended a stream"


def keep_asking(clients, route, done):
    """Each route has a thread, as some wait for the tables while cables fall. Gives the count."""
    for count in itertools.count():
        if done.wait(QUESTION_SECONDS):
            return count
        clients.world.read(route.format(clients.host()))


def churn(world, clients, server):
    """In each step a cable falls, one returns, and a stream is replaced. Gives the number of
    steps, and the server's memory in each minute."""
    sizes, began = [memory(server)], time.monotonic()
    for step in itertools.count(1):
        deadline = time.monotonic() + STEP_SECONDS
        world.order("pull", 2 + step * 37 % (PORTS - 2))
        world.order("plug", 2 + (step - 1) * 37 % (PORTS - 2))
        clients.replace_stream()
        clients.read_until(deadline)
        if time.monotonic() - began >= 60 * len(sizes):
            sizes.append(memory(server))
        if len(sizes) > MINUTES:
            return step, sizes


def load(report):
    with World(PORTS, "[probe]\nrate = 9000\n") as world, ThreadPoolExecutor(len(ROUTES)) as pool:
        server = world.await_status(lambda s: s["routes"]["checked"])["helpers"]["server"]["pid"]
        clients, done = Clients(world), threading.Event()
        askers = [pool.submit(keep_asking, clients, route, done) for route in ROUTES]
        try:
            steps, sizes = churn(world, clients, server)
        finally:
            done.set()
        questions = sum(asker.result() for asker in askers)
        assert world.status()["helpers"]["server"]["pid"] == server
    report.fact(f"The server's memory under {steps:,} falls and streams and {questions:,} "
                "questions, at the start and after every 10 minutes",
                "; ".join(f"{size / 1e6:.0f}" for size in sizes[::10]) + " MB")
    report.ratio("The same in its last 10 minutes; against minutes 31 to 40",
                 [[size / 1000 for size in sizes[-10:]]], [[size / 1000 for size in sizes[31:41]]],
                 1.05, unit="MB")
