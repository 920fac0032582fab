/* What the parts of PHP's locator share. */
#pragma once

#include "bpf/runtimes/php/abi.h"
#include "runtimes/runtime.h"

/* PHP itself takes a run that frees fewer values than this for a wasted one. */
#define PHP_FUTILE_BELOW 100

/* The address of the collector's struct php_globals. A thread-safe build
 * reaches them through a thread's own pointer: then 0. */
uint64_t php_find_globals(struct binary *binary);

/* frames.c. What it does not find is left 0. */
void php_find_frames(struct binary *binary, struct php_layout *layout);
bool php_name_frame(const struct frame_query *query, struct text *names);

/* count.c */
/* COUNT_READ for a script on the command line, and COUNT_NONE for a server. */
enum count_result php_runs_one_request(const struct count_query *query);
bool php_plan_count(struct binary *binary, struct plan *plan);
read_count_fn php_read_count;

/* measure.c */
extern const struct counter_def php_enabled, php_threshold, php_memory_limit,
	php_futile_runs, php_futile_cpu;
void php_find_measures(struct binary *binary, struct php_layout *layout);
void php_measure(const struct measure_query *query, counter_list *sample);
void php_note_pause(const struct gc_event *pause, void *memo,
		    counter_list *sample);

/* advice.c */
void php_advise(const struct process *process, advice_list *list);
