/* Go: how its programs are told from others, and the names of its numbers. */
#include "binary/symbols.h"
#include "bpf/runtimes/go/abi.h"
#include "runtimes/go/count.h"
#include "runtimes/go/frames.h"
#include "runtimes/go/locate.h"
#include "runtimes/go/measure.h"
#include "runtimes/go/version.h"
#include "runtimes/runtime.h"

/* An external linker may merge the table of functions into another section, but
 * it keeps Go's data without pointers apart. */
static bool has_sections_of_go(const struct binary *binary)
{
	return binary_section(binary, ".gopclntab") ||
	       binary_section(binary, ".noptrdata") ||
	       binary_section(binary, ".go.buildinfo");
}

/* As a program does that was built with -linkshared. */
static bool has_runtime_in_library(struct binary *binary)
{
	return binary_imports(binary, "runtime.addmoduledata.abi0");
}

/* Only a file that is Go's, or has lost its section headers, is searched. */
static bool recognise(struct binary *binary, struct plan *plan)
{
	struct go_table table;
	struct problem ignored;

	if (elf_nextscn(binary->elf, NULL)) {
		if (!has_sections_of_go(binary) ||
		    has_runtime_in_library(binary))
			return false;
		go_read_version(binary, plan);
		return true;
	}
	return go_read_version(binary, plan) ||
	       (binary_architecture(binary) &&
		!go_table_open(&table, binary, &ignored));
}

/* The version decides nothing, since a file may name none, or a false one. */
static int plan_by_code(struct binary *binary, struct plan *plan,
			struct problem *problem)
{
	struct go_table table;

	if (go_table_open(&table, binary, problem))
		return -1;
	go_plan_frames(&table, plan);
	return go_locate(&table, plan, problem);
}

static const char *const roles[] = {
	[GO_SWEEP_STOP] = "sweep-stop",
	[GO_CAUSE] = "cause",
	[GO_MARK_STOP] = "mark-stop",
	[GO_RESUME] = "resume",
	[GO_END] = "end",
};
static const char *const generations[] = { "full" };
static const char *const phases[] = {
	[GO_SWEEP_TERMINATION] = "sweep-termination",
	[GO_MARK_TERMINATION] = "mark-termination",
};
static const char *const causes[] = {
	[GO_ALLOCATION] = "allocation",
	[GO_PERIODIC] = "periodic",
	[GO_EXPLICIT] = "explicit",
};
static const char *const failed_checks[] = {
	[GO_CHECK_TIME] = "the runtime's own time for a pause could not be "
			  "read, so the probes' is given, which may be longer",
	[GO_CHECK_CAUSE] = "a cycle's trigger is not one that gctrace knows, "
			   "so its cause is left empty",
	[GO_CHECK_ROOM] = "it has too many copies of the runtime, so some "
			  "cycles have no number and no cause",
	[GO_CHECK_WHOLE] = "some cycles lack a pause, which probably ran in a "
			   "plugin while that had no probes, so the time "
			   "paused is too low",
	[GO_CHECK_FIGURES] = "the heap and the assists of some cycles could "
			     "not be read, so they are left out",
};
static const char *const library_marks[] = { "/pkg/mod/", "@v", "/vendor/",
					     NULL };
static const char *const limitations[] = {
	[GO_NO_CYCLE_FIGURES] = "the variables for its heap and its assists "
				"were not found, so those figures are left "
				"out; GODEBUG=gctrace=1 logs them",
	[GO_NO_SETTINGS] = "the variables for GOGC, GOMEMLIMIT and GOMAXPROCS "
			   "were not found, so it gets no advice on them",
};

/* Those of the handlers, the parts of GC's CPU, and the settings. */
static const struct counter_def *const counters[] = {
	&go_counters[GO_ASSIST_NS], &go_counters[GO_GROWTH_BYTES],
	&go_parts[GO_ASSISTS],	    &go_parts[GO_MARKING],
	&go_parts[GO_SWEEPING],	    &go_parts[GO_SCAVENGING],
	&go_parts[GO_BARRIERS],	    &go_gogc,
	&go_memory_limit,	    &go_maxprocs,
};

const struct runtime go_runtime = {
	.name = "go",
	.runs_no_scripts = true,
	.recognise = recognise,
	.plan_by_code = plan_by_code,
	.remedy = "build it with Go 1.19 to 1.27 and do not pack or obfuscate "
		  "it, or run it with GODEBUG=gctrace=1 for Go's own log",
	.roles = NAMES(roles),
	.generations = NAMES(generations),
	.phases = NAMES(phases),
	.causes = NAMES(causes),
	.failed_checks = NAMES(failed_checks),
	.limitations = NAMES(limitations),
	.counters = NAMES(counters),
	.plan_count = go_plan_count,
	.read_count = go_read_count,
	.samples = { plan_by_code, go_can_be_sampled, NULL, go_read_pauses },
	.has_plugins = true,
	.stacks = { go_name_frame, go_is_runtime_frame, library_marks,
		    go_is_standard_frame, .hides_outermost = true },
	.measures = { .gc_cpu = GC_CPU_SAMPLED,
		      .sampled_parts = { counters + GO_COUNTERS, GO_PARTS },
		      .measure = go_measure,
		      .note_pause = go_note_pause },
	.advise = go_advise,
};
