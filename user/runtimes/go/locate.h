/* Finds where Go's collector stops and restarts the world. */
#pragma once

#include "runtimes/go/table.h"
#include "runtimes/plan.h"

int go_locate(const struct go_table *table, struct plan *plan,
	      struct problem *problem);
