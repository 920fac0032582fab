gctrace(1) "gctrace @VERSION@"

# NAME

gctrace - time every garbage-collection pause in running programs

# SYNOPSIS

*gctrace* [_OPTION_...] [*-p* _PID_[,_PID_...] | *--* _COMMAND_ [_ARG_...]]++
*gctrace top* [_OPTION_...]++
*gctrace heap* [_OPTION_...] *-p* _PID_[,_PID_...]++
*gctrace list* [_OPTION_...]++
*gctrace inspect* [_OPTION_...] _FILE_++
*gctrace report* [_OPTION_...] _FILE_...++
*gctrace diff* [_OPTION_...] _BEFORE_ _AFTER_++
*gctrace check* [_OPTION_...] _FILE_... _LIMIT_...

# DESCRIPTION

gctrace times the pauses of garbage collectors from outside, with BPF programs
on uprobes. A program needs no restart and no change. Without *-p* or a command,
gctrace traces every supported process on the host, now and later.

It prints a table every interval and a summary at the end. Data goes to standard
output, and all else to standard error. Once probes are live, standard error
gets a line that starts "gctrace: tracing".

A _pause_ is one unbroken stretch in which the collector held up the program. A
_collection_ is one run of the collector, as the runtime counts them, and can
have thousands of pauses. A _generation_ is the runtime's own name for the kind
of collection. A _workload_ is a service's name, which survives restarts: that of
its pod, container or systemd unit, or else its script, main class or module.

# COMMANDS

*gctrace top*
	Show processes on a full screen, sorted by their longest pause. Its help
	screen lists the keys. It takes the options of tracing, but for *-e*, *-m*,
	*-q*, *--json* and *--as-root*.

*gctrace heap*
	Count the objects in a running Python or Ruby, by type. It only reads, and
	does not stop the process.

*gctrace list*
	List the processes that have a collector: how each would be traced, or why
	not. It places no probes.

*gctrace inspect* _FILE_
	Show the probes that would be placed in a binary. It needs no root.

*gctrace report* _FILE_...
	Give percentiles, causes and advice from snapshots, recordings or Ark's GC
	logs. It needs no root.

*gctrace diff* _BEFORE_ _AFTER_
	Compare two such files, workload by workload, and give a verdict. It needs
	no root.

*gctrace check* _FILE_... _LIMIT_...
	Hold each workload in such files to a budget. It needs no root.

# OPTIONS

_TIME_ is like 250us, 5ms, 1.5s, 2m or 1h. A bare number is seconds, but
milliseconds for *-m*. _FILE_ may be -, for standard output or input.

## What to trace

*-p*, *--pid* _PID_[,_PID_...]
	These processes and their descendants, now and later.

*-r*, *--runtime* _LIST_
	Only these runtimes, with commas between: python, ruby, jvm, go, node, php,
	luajit, ghc, ark. On the whole host, LuaJIT is sampled unless it is named,
	as *all* does too.

*--match* _REGEX_
	Only processes whose command line matches this extended regular expression.

*--exclude* _REGEX_
	Leave out the processes whose command line matches.

*--container* _NAME_
	Only processes in this container, given by its name, its pod or its id.

*--cgroup* _PATH_
	Only processes in this cgroup or below it.

*-d*, *--duration* _TIME_
	Stop after this long. This ends the tracing, not _COMMAND_.

*--as-root*
	Under sudo, run _COMMAND_ as root, not as the user who typed it.

## What to show

*-i*, *--interval* _TIME_
	The length of a table block and a snapshot: 1s by default, at least 10ms.

*-e*, *--each*
	A line for each pause in place of the table.

*-m*, *--min-pause* _TIME_
	Leave shorter pauses out of *-e* and *-w*. Totals still count them.

*--stacks*
	Find the stack that set each collection off, in Python, Ruby, PHP and Go.

*--garbage*
	Find the types of Python's cyclic garbage, from a sample of each collection.

*--json*
	JSON Lines in place of text. For *heap*, *list*, *inspect* and *diff*, one object.

*-q*, *--quiet*
	No table and no summary.

## What to save

*--csv* _FILE_
	Append a snapshot every interval.

*-w*, *--record* _FILE_
	Write every pause. An existing file is first renamed to _FILE_.old.

*--rotate* _SIZE_
	With *-w*: append to _FILE_, and at this size rename it to _FILE_.1.

*--keep* _COUNT_
	With *--rotate*: keep so many older files. The default is 9.

*--listen* [_HOST_:]_PORT_
	Serve Prometheus metrics at /metrics, without authentication. A bare _PORT_
	is on loopback, and :_PORT_ on every interface.

## How to probe

*--deep*
	Add the exact counts that slow the target, such as objects examined.

*--method* code|usdt|sample
	Force a way of tracing. The default is the best probes that the file allows,
	and samples where there can be none. *sample* sets no breakpoint and costs
	far less. It gives the runtime's own counts, an estimate of the time paused,
	and the long pauses only.

*--probe-files*
	Probe files instead of processes. Short processes are then complete, and
	thousands cost no more than one. See CAVEATS for whom this can harm.

*--ring-size* _SIZE_
	The ring buffer, 4K to 1G. The default 4M holds about 32,000 pauses.

## For heap

*-d*, *--duration* _TIME_
	Count twice, this far apart, and rank the types by growth.

*--holders*
	Show the paths from a module's globals to the largest types (Python).

## For report, diff and check

These also take *-p*, *-r*, *--match*, *--exclude* and *--container*.

*--since* _WHEN_
	Only what happened from then on. _WHEN_ is like 14:02, "2026-03-01 14:02:30",
	2026-03-01T13:02:30Z, or -10m from the end of the input.

*--until* _WHEN_
	Only what happened before then.

*--redact*
	For *report* and *diff*: show workloads in place of command lines.

## For report

It also takes *-e* and *-m*.

*-f*, *--format* _FORMAT_
	text (the default), summary, json, markdown, html, folded (for flame graphs), trace
	(for Perfetto) or pystats.

*-o*, *--output* _OUT_
	Write to this file. It is replaced only once the report is whole.

## For diff

*--long* _TIME_
	Pauses from this length on are long. The default is 10ms.

*--pair* _BEFORE_=_AFTER_
	Compare these two workloads, although their names differ.

## For check

*--max-pause* _TIME_
	No pause may be longer.

*--max-p99* _TIME_
	99 in 100 pauses may be no longer.

*--max-paused* _PERCENT_
	The most of its time that a workload may be paused.

*--max-gc-cpu* _PERCENT_
	The most of its CPU time that may go to GC.

## For every command

*-v*, *--verbose*
	Say what is probed, and what that cost.

*-V*, *--version*
	Print the version.

*-h*, *--help*
	Print the command's options.

# FIELDS

## The table and the summary

*GCS*, *PAUSES*
	Collections that began, and pauses that ended.

*PAUSED*, *%GC*
	Time spent in those pauses, and its share of the interval.

*P50*, *P99*, *MAX*
	How long the pauses were. Percentiles are within 2%.

*ON-CPU*
	The part of the pauses that the collecting thread spent on a CPU. If it is
	low, look for a CPU quota, a busy host or a finalizer that sleeps.

*FREED*
	Objects.

## Snapshots and recordings

Both are CSV with a header, and have mode 0600. Find columns by name, since
later releases add some. An empty cell means unknown, never 0. A snapshot row
covers one process and generation for one interval; a recording has a row for
each event.

*time*, *interval_ns*
	The interval's end or the pause's start, in UTC; and for how much of the
	interval the process was observed.

*host*, *pid*, *started*, *runtime*
	Together, one process.

*version*, *method*, *container*, *command*, *tid*
	The runtime's version, how it is traced, the container's id, the command
	line, and the collecting thread.

*workload*, *parent*, *container_name*, *pod*, *namespace*, *image*
	The service that the process belongs to, its parent's PID, and where it runs.

*event*
	attach, pause, omitted, lost, estimate, sample, unfinished or detach.

*generation*, *collection*, *phase*, *cause*, *where*
	The kind of collection, a number that its pauses share, the part of it, why
	it ran, and with *--stacks* the place that set it off.

*stack*, *garbage_type*
	With *--stacks*, all frames, numbered so that each is written once. With
	*--garbage*, the type that a sample row counts.

*collections*, *pauses*, *lost*
	Counts. Lost pauses found the ring full: they are in the counts, the total
	and the maximum, but not in percentiles.

*pause_ns*, *total_ns*, *cpu_ns*
	A pause's length, the sum of them, and the part spent on a CPU.

*min_ns*, *p50_ns*, *p90_ns*, *p99_ns*, *max_ns*, *histogram*
	The spread of lengths. The histogram is pairs of a lower bound and a count.

*examined*, *collected*, *uncollectable*
	Objects.

*heap_bytes*, *rss_bytes*
	The heap in use after the pause, and the process's resident memory.

*counters*
	What only some runtimes have, as name=integer pairs. A name that ends in
	\_est is an estimate.

# OVERHEAD

On x86-64, probes cost a CPython collection about 2.2 microseconds in a tight
loop, of which 1.3 are the kernel's trap. The cost is in proportion to the rate
of pauses: a web service with about a thousand in each second of CPU uses 1 to
3% more. *--deep* lengthens each collection. gctrace itself takes about 17 MiB,
and records over 200,000 pauses a second. A target never waits for it.

# CAVEATS

- It needs x86-64 or arm64 Linux with BTF and uprobes, and root or the
  capabilities that gctrace.service lists. Lockdown in confidentiality mode
  forbids tracing. arm64 has been tested only under emulation.
- A probe is a breakpoint in the traced process. Do not set a debugger's
  breakpoint on a probed instruction. CRIU may refuse a process that was traced.
- A program that starts during the run can lose its first collections, and on
  some kernels so can a fork. A _COMMAND_ is held briefly with ptrace, so that it
  does not.
- With *--probe-files* the breakpoints reach every process that maps the file.
  One that runs it under Valgrind or moves its code to huge pages dies, and git
  add and llvm-objcopy write corrupt copies of it. Writers of the file wait until
  the probes are gone, and it stays open for 20 seconds after its last process.
- A file whose collector cannot be found for certain is refused, with the reason.
- In a container, gctrace sees only its own PID namespace and those below it.
- Saved files hold command lines, and so may hold secrets.

# SIGNALS

SIGINT and SIGTERM end the run, after the last snapshot and the summary. SIGHUP
reopens the output files, for logrotate. If gctrace is killed, the kernel
removes the probes.

# EXIT STATUS

0 for success, 1 for a failure, and 2 for bad usage. *check* gives 3 if a limit
does not hold. With _COMMAND_ it is the
command's: 128+N after signal N, 127 if not found, 126 if it cannot run.

# ENVIRONMENT

*NO_COLOR* turns colour off. *COLUMNS* is the width where there is no terminal.
*SUDO_UID* and *SUDO_GID* name the user who runs _COMMAND_ and opens the outputs.

# FILES

_/etc/default/gctrace_
	Settings of gctrace.service, which is off until you enable it.

_/var/log/gctrace/snapshots.csv_
	The service's snapshots.

# EXAMPLES

Each pause of 10 ms or more in a service and its workers:

	sudo gctrace -p 1234 -e -m 10ms

Record a job, and make a page of it:

	sudo gctrace -w gc.csv -- python3 job.py++
gctrace report -f html -o gc.html gc.csv

# SEE ALSO

The pages in _share/doc/gctrace_ under the installation's prefix cover each
runtime, the file formats, metrics, safety and performance.
