"""Debian's Tomcat with its example pages: what tracing costs it, and what
gctrace's advice gains when its sessions nearly fill its heap.
"""
import http.client
import os
import shutil
import statistics
import subprocess
import time

from bench.advice import falls
from bench.lab import cpu_ns
from bench.overhead import median_with_interval
from bench.turns import pin
from support import advice, builds, jvm, services
from support.rows import counter

PAGE = "/examples/jsp/jsp2/el/basic-comparisons.jsp"
SESSIONS, REQUESTS = 62_000, 30_000
TIGHT_HEAP = "-Xmx48m"
PAIRS, ROUNDS, TURN_SECONDS = 25, 5, 2
SERVER = """<Server port="-1"><Service name="Catalina">
  <Connector address="127.0.0.1" port="{port}" maxKeepAliveRequests="-1"
             keepAliveTimeout="-1"/>
  <Engine name="Catalina" defaultHost="localhost">
    <Host name="localhost" appBase="{applications}" autoDeploy="false"/>
  </Engine>
</Service></Server>"""


class Tomcat:
    def __init__(self, lab, java, *flags):
        share = builds.need(builds.CACHE / "unpacked/tomcat/usr/share")
        home, base = share / "tomcat10", lab.new_path()
        port = services.free_port()
        shutil.copytree(home / "etc", base / "conf")
        (base / "conf/server.xml").write_text(SERVER.format(
            port=port, applications=share / "tomcat10-examples"))
        self.child = lab.spawn(java.java(
            "-XX:+UseG1GC", "-XX:+PerfDisableSharedMem", *flags,
            f"-Dcatalina.home={home}", f"-Dcatalina.base={base}", "-cp",
            f"{home}/bin/bootstrap.jar:{home}/bin/tomcat-juli.jar:"
            f"{share}/java/eclipse-jdt-core.jar",
            "org.apache.catalina.startup.Bootstrap"),
            stderr=subprocess.DEVNULL)
        self.pid = self.child.pid
        services.await_port(port)
        jvm.confirm_private(java, self.pid)
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.visitor = {"Cookie": self.get({}).getheader("Set-Cookie")}

    def get(self, headers=None):
        """With no cookie among the headers, it starts a session."""
        self.connection.request(
            "GET", PAGE, headers=self.visitor if headers is None else headers)
        response = self.connection.getresponse()
        assert response.read() and response.status == 200
        return response


def side_by_side(servers, seconds):
    """They answer in turn, so the machine's noise falls on both alike."""
    before = [cpu_ns([server.pid]) for server in servers]
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for server in servers:
            server.get()
    return [cpu_ns([server.pid]) - earlier
            for server, earlier in zip(servers, before)]


def added_to_tomcat(lab, servers):
    """Each is traced in turn, so that their difference cancels."""
    percents = []
    for _ in range(PAIRS):
        product = 1
        for order in servers, servers[::-1]:
            tracer = lab.gctrace("-q", "-p", order[0].pid)
            side_by_side(order, 0.3)
            traced, untraced = side_by_side(order, TURN_SECONDS)
            assert counter(tracer.stop().events("sample"), "allocated_bytes")
            product *= traced / untraced
        percents.append(100 * (product ** 0.5 - 1))
    added, low, high = median_with_interval(percents)
    return added < 0.5, (f"tracing adds {added:+.2f}% to its CPU, within "
                         f"{low:+.2f}% to {high:+.2f}% (target: under 0.5%)")


def added_to_gctrace(lab, traced, other):
    """An idle process is not read, so the difference is the readings'."""
    tracer, percents = lab.gctrace("-q", "-p", traced.pid), {}
    for server in [traced, other] * ROUNDS:
        side_by_side([server], 1)
        before = cpu_ns([tracer.pid])
        side_by_side([server], TURN_SECONDS)
        percents.setdefault(server, []).append(
            (cpu_ns([tracer.pid]) - before) / TURN_SECONDS / 1e7)
    tracer.stop()
    busy, idle = map(statistics.median, percents.values())
    return busy - idle < 0.5, (
        f"gctrace uses {busy:.2f}% of a core, {busy - idle:.2f}% more than "
        "while Tomcat is idle (target: under 0.5% more)")


def added_by_tracing(lab, java):
    """Without the optimising compiler, which would work throughout, and with
    collections so frequent that one more or less in a turn does not matter.
    """
    servers = [Tomcat(lab, java, "-Xms128m", "-Xmx128m", "-Xmn3m",
                      "-XX:TieredStopAtLevel=1") for _ in range(2)]
    side_by_side(servers, 5 * TURN_SECONDS)
    for server in servers:
        for tid in os.listdir(f"/proc/{server.pid}/task"):
            pin(int(tid))
    yield added_to_tomcat(lab, servers)
    yield added_to_gctrace(lab, *servers)
    for server in servers:
        server.child.kill()


def with_many_sessions(lab, java, *flags):
    server = Tomcat(lab, java, *flags)
    for _ in range(SESSIONS):
        server.get({})
    tracer = lab.gctrace("-q", "-p", server.pid)
    for _ in range(REQUESTS):
        server.get()
    run = advice.Run(tracer.stop(), server.pid)
    server.child.kill()
    return run


def gained_by_advice(lab, java):
    before = with_many_sessions(lab, java, TIGHT_HEAP)
    remedy = advice.java_flags_in(before.earned("jvm-heap"))
    after = with_many_sessions(lab, java, *remedy)
    for figure, label, factor in [("gc_cpu_ns", "GC's CPU", 2),
                                  ("process_cpu_ns", "all its CPU", 1.1)]:
        yield falls(f"jvm-heap, {TIGHT_HEAP} to {' '.join(remedy)}, {label}",
                    *(counter(run.tracer.events("sample"), figure) / 1e6
                      for run in (before, after)), factor)


def under_load(lab):
    java = jvm.private_copy("java", lab.new_path())
    yield from added_by_tracing(lab, java)
    yield from gained_by_advice(lab, java)
