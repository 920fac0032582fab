/* Turns the kernel's bare errno into the real obstacle and its remedy. */
#pragma once

#include "base/log.h"

void explain_load_failure(int error, struct problem *problem);
void explain_attach_failure(int error, bool by_perf_event,
			    struct problem *problem);
void explain_open_failure(int error, struct problem *problem);
