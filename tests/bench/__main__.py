"""python -m bench [NAME...]: runs those benchmarks, or all of them.

It prints each figure beside its target, and exits with 1 if any was missed.
"""
import os
import sys

from bench import (advice, ark, daemon, ghc, go_advice, golang, heap, jvm,
                   luajit, node, overhead, php, processes, report, sampled,
                   stacks, tomcat)
from bench.lab import Lab

BENCHMARKS = {
    "collection": overhead.per_collection,
    "services": overhead.services_under_load,
    "sampled": sampled.costs,
    "processes": processes.probes_for_each,
    "stacks": stacks.per_collection,
    "luajit": luajit.per_step,
    "ghc": ghc.overhead,
    "ark": ark.per_pause,
    "jvm": jvm.per_pause,
    "tomcat": tomcat.under_load,
    "go": golang.per_cycle,
    "go-service": golang.busy_service,
    "go-advice": go_advice.gains,
    "node": node.overhead,
    "php": php.per_run,
    "advice": advice.gains,
    "heap": heap.census,
    "report": report.reading,
    "rate": daemon.sustained_rate,
    "startup": daemon.startup_and_memory,
    "idle": daemon.many_idle_processes,
    "audit": daemon.audit_of_idle_processes,
    "churn": daemon.many_short_processes,
    "inspect": daemon.inspection,
}
# None is for a figure that has no target.
VERDICTS = {True: "ok", False: "MISS", None: ""}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        return f"no benchmark {unknown.pop()}; choose from {list(BENCHMARKS)}"
    print(f"Linux {os.uname().release}, {os.cpu_count()} CPUs")
    missed = 0
    for name in names or BENCHMARKS:
        print(f"\n{name}")
        with Lab() as lab:
            for met, text in BENCHMARKS[name](lab):
                print(f"  {VERDICTS[met]:4}  {text}", flush=True)
                missed += met is False
    return int(missed > 0)


sys.exit(main(sys.argv[1:]))
