/* The build information, which `go version` reads. A Go file may have none. */
#pragma once

#include "runtimes/plan.h"

/* Fills in the plan's version, if the information names a release. Returns
 * false if there is no information. It may search all writable data. */
bool go_read_version(struct binary *binary, struct plan *plan);
