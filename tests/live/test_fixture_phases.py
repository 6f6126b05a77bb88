"""A planted delay lands in the right phase of the right call.

Every bound comes from what the fixture measured, so a busy machine moves it along with the trace.
"""

import time

import pytest

from labs import observe, rpc
from labs.contention import has_frames
from labs.fixture import Call, Fixture, Plant, check_served, most_in_handler, reply_began
from labs.outputs import CLOCK_SLACK_NS, check_between, phase
from labs.process import PATIENCE, wait_until
from labs.tracer import Tracer

DELAY_MS = 50
DELAY_NS = DELAY_MS * 1_000_000

inline_models = pytest.mark.parametrize("model", ["thread", "epoll"])


class Scene:
    """A trace of planted calls, among neighbours that must not be charged with their delay."""

    def __init__(self, server):
        self.server = server
        self.trace = Tracer(server.pid)
        self._planted = {}
        self._neighbours = {}

    def __enter__(self):
        self.trace.__enter__()
        self.client, self._other_client = self.server.connect(), self.server.connect()
        self._call_as_neighbour(self.client)
        return self

    def __exit__(self, exception_type, *exception):
        try:
            if exception_type is None:
                self._call_as_neighbour(self.client)
        finally:
            self.trace.__exit__(exception_type, *exception)
        if exception_type is None:
            check_served(self.trace, [*self._planted, *self._neighbours])
            self._check_neighbours()

    def call(self, *arguments, **options):
        call = Call(*arguments, **options)
        self._planted[call] = time.monotonic_ns()
        return call

    def call_meanwhile(self):
        self._call_as_neighbour(self._other_client)

    def hold(self):
        """Plants a delay that is the client's to end."""
        self.call_meanwhile()
        time.sleep(DELAY_MS / 1000)

    def check_landed(self, call, name, measured_ns, most_ns):
        assert measured_ns >= DELAY_NS / 2, "the fixture did not plant the delay"
        check_between(self.trace.one(xid=call.xid), name, measured_ns, most_ns)

    def check_handler(self, call, name, clock="blocked_ns"):
        measured = self.server.measured(call)
        most_ns = most_in_handler(measured, clock, since=self._planted[call])
        self.check_landed(call, name, measured["planted"][clock], most_ns)

    def _call_as_neighbour(self, client):
        call = Call()
        self._neighbours[call] = time.monotonic_ns()
        self.server.exchange(client, call)

    def _check_neighbours(self):
        for call, sent in self._neighbours.items():
            line = self.trace.one(xid=call.xid)
            write = self.server.measured(call)["write"]
            assert line["total_ns"] <= write["finished"] - sent + CLOCK_SLACK_NS, line
            waits = line.get("waits", [])
            assert not any(has_frames(wait.get("stack", []), "plant_") for wait in waits), line
            # Its own thread can wait any time for the queue's or the allocator's lock, if the holder is
            # preempted. Only waits under 1 ms are not listed.
            own = sum(wait["wait_ns"] for wait in waits
                      if (wait["phase"], wait["tid"]) == ("lock", write["tid"]))
            assert phase(line, "lock", "io", "wait") - own < DELAY_NS / 2, line


@pytest.mark.parametrize("model", ["thread", "epoll", "hand-off"])
@pytest.mark.parametrize("plant, name, clock", [
    pytest.param(Plant.SPIN, "cpu", "cpu_ns", id="cpu"),
    pytest.param(Plant.STARVE, "run_queue", "run_queue_ns", id="run_queue"),
    pytest.param(Plant.MUTEX, "lock", "blocked_ns", id="mutex"),
    pytest.param(Plant.RWLOCK, "lock", "blocked_ns", id="rwlock"),
    pytest.param(Plant.SLEEP, "wait", "blocked_ns", id="sleep"),
    pytest.param(Plant.CONDITION, "wait", "blocked_ns", id="condition"),
])
def test_delay_in_the_handler(model, plant, name, clock):
    with Fixture(model=model) as server, Scene(server) as scene:
        call = scene.call(plant, DELAY_MS)
        scene.client.send(call.message)
        scene.call_meanwhile()
        server.finish(scene.client, call)
    scene.check_handler(call, name, clock)


@inline_models
def test_write_to_a_frozen_file_system_is_io(model, ganesha_on_disk):
    with Fixture(model=model, file=ganesha_on_disk.disk_path / "file") as server, Scene(server) as scene:
        call = scene.call(Plant.WRITE_FILE)
        with ganesha_on_disk.frozen():
            scene.client.send(call.message)
            wait_until(lambda: observe.frozen_threads(server.pid), "the write to block")
            scene.hold()
        server.finish(scene.client, call)
    scene.check_handler(call, "io")


@pytest.mark.parametrize("options", [
    pytest.param({"model": "thread"}, id="thread"),
    pytest.param({"model": "epoll"}, id="epoll"),
    pytest.param({"udp": True, "read": "recvmsg", "write": "sendmsg"}, id="udp"),
])
def test_call_that_nobody_reads_is_in_socket_queue(options):
    with Fixture(**options) as server, Scene(server) as scene:
        blocker, call = scene.call(Plant.GATE), scene.call()
        with server.held_at_gate(scene.client, blocker):
            unsent = time.monotonic_ns()
            scene.client.send(call.message)
            sent = time.monotonic_ns()
            time.sleep(DELAY_MS / 1000)
        server.finish(scene.client, blocker, call)
    read = server.measured(call)["read"]
    scene.check_landed(call, "socket_queue", read["entered"] - sent, read["returned"] - unsent)
    scene.check_handler(blocker, "wait")


@inline_models
@pytest.mark.parametrize("cut", [2, 6, 700], ids=["in-mark", "in-xid", "in-payload"])
def test_call_that_comes_slowly_is_in_receive(model, cut):
    with Fixture(model=model) as server, Scene(server) as scene:
        call = scene.call(payload=bytes(1000))
        data = rpc.record(call.message)
        unsent = time.monotonic_ns()
        server.feed(scene.client, data[:cut])
        scene.hold()
        resumed = time.monotonic_ns()
        scene.client.socket.sendall(data[cut:])
        server.finish(scene.client, call)
    measured = server.measured(call)
    scene.check_landed(call, "receive", resumed - measured["read"]["returned"],
                       reply_began(measured) - unsent)


@inline_models
def test_reply_to_a_slow_reader_is_in_send(model):
    with Fixture(model=model, send_buffer=65536, write_size=262144) as server, Scene(server) as scene:
        call = scene.call(reply_payload=1 << 20)
        scene.client.send(call.message)
        assert scene.client.readable(PATIENCE)
        server.wait_until_idle()
        scene.hold()
        server.finish(scene.client, call)
    write = server.measured(call)["write"]
    scene.check_landed(call, "send", write["blocked_ns"], write["wall_ns"])


@inline_models
def test_later_calls_of_one_read_are_in_worker_queue(model):
    with Fixture(model=model) as server, Scene(server) as scene:
        unsent = time.monotonic_ns()
        first, *later = server.exchange(
            scene.client, scene.call(Plant.SLEEP, DELAY_MS), scene.call(), scene.call())
    measured = server.measured(first)
    assert measured["read"]["calls_in_read"] == 3
    scene.check_handler(first, "wait")
    for call in later:
        scene.check_landed(call, "worker_queue", measured["planted"]["wall_ns"],
                           reply_began(server.measured(call)) - unsent)


def test_call_that_waits_for_a_busy_pool_is_in_worker_queue():
    with Fixture(model="hand-off", workers=1) as server, Scene(server) as scene:
        blocker, call = scene.call(Plant.GATE), scene.call()
        with server.held_at_gate(scene.client, blocker):
            unsent = time.monotonic_ns()
            server.feed(scene.client, rpc.record(call.message))
            time.sleep(DELAY_MS / 1000)
            opened = time.monotonic_ns()
        server.finish(scene.client, blocker, call)
    measured = server.measured(call)
    scene.check_landed(call, "worker_queue", opened - measured["read"]["returned"],
                       reply_began(measured) - unsent)


@inline_models
def test_asynchronous_back_end_is_downstream(model):
    with Fixture(model=model) as server, Scene(server) as scene:
        call = scene.call(Plant.SLEEP, DELAY_MS, deferred=True)
        server.exchange(scene.client, call)
    measured, line = server.measured(call), scene.trace.one(xid=call.xid)
    assert measured["write"]["tid"] != measured["read"]["tid"]
    delay = measured["planted"]["blocked_ns"]
    scene.check_handler(call, "downstream")
    assert phase(line, "send", "receive") <= measured["write"]["wall_ns"] + 0.1 * delay, line
