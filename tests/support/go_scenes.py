"""Go programs in settings that hurt, and the advice that they earn there.

The live tests check the advice, and the benchmark what following it gains.
"""
import dataclasses
import json
import re

from support.processes import Child, Tracer, run_gctrace, wait_until
from support.rows import counter

KEPT_MIB = 16
TIGHT_LIMIT = {"GOMEMLIMIT": "36MiB"}
MANY_PROCS = {"GOMAXPROCS": "32"}


def await_reading(tracer):
    """The sampling has begun by then."""
    wait_until(lambda: counter(tracer.events("sample"), "rss_anon_bytes_now"),
               "the first reading")
    return tracer


def reported(tracer):
    """What `report` says of the one process of a run that has ended."""
    done = run_gctrace("report", "--format", "json", tracer.record)
    process, = json.loads(done.stdout)["processes"]
    return process


def advice_of(process):
    return {piece["id"]: piece for piece in process["advice"]}


def settings_in(piece):
    return dict(re.findall(r"(GO[A-Z]+)=(\w+)", piece["remedy"]))


@dataclasses.dataclass
class Stage:
    """Runs busy.go. What it starts joins `children`."""
    program: object
    folder: object
    children: list

    def play(self, order, env=None, wrapper=()):
        """Traces the order alone. Returns what `report` says."""
        target = Child([*wrapper, self.program], env)
        self.children.append(target)
        target.ready().ask(f"keep {KEPT_MIB}")
        tracer = Tracer(self.folder / f"go-{len(self.children)}",
                        ["-p", target.pid])
        self.children.append(tracer)
        await_reading(tracer)
        target.ask(order)
        process = reported(tracer.stop())
        target.finish()
        return process
