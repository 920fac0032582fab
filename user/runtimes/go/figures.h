/* Finds what a Go program's file tells of GC's cost: the variables that hold
 * the heap, the assists and the settings, and the functions that do GC's work.
 */
#pragma once

#include "bpf/runtimes/go/abi.h"
#include "runtimes/go/table.h"
#include "runtimes/go/variable.h"
#include "runtimes/plan.h"

enum go_limitation {
	GO_NO_CYCLE_FIGURES,
	GO_NO_SETTINGS
};

/* A sample counts for the first of these that is anywhere on its stack. */
enum go_part {
	GO_ASSISTS,
	GO_MARKING,
	GO_SWEEPING,
	GO_SCAVENGING,
	GO_BARRIERS,
	GO_PARTS
};

/* Fills in the rest of a layout that has its `pause_sum`. What is not found is
 * left out, and noted as a limitation. */
void go_find_figures(const struct go_table *table, struct go_layout *layout,
		     struct plan *plan);
