/* What the parts of PHP's locator share. */
#pragma once

#include "bpf/runtimes/php/abi.h"
#include "runtimes/runtime.h"

/* The address of the collector's struct php_globals. A thread-safe build
 * reaches them through a thread's own pointer: then 0. */
uint64_t php_find_globals(struct binary *binary);

/* count.c */
bool php_plan_count(struct binary *binary, struct plan *plan);
read_count_fn php_read_count;
