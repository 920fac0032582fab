/* What the files of this folder share. */
#pragma once

#include "bpf/runtimes/jvm/abi.h"
#include "runtimes/runtime.h"

#define SAFEPOINT_BEGIN "_ZN20SafepointSynchronize5beginEv"
#define SAFEPOINT_END "_ZN20SafepointSynchronize3endEv"

enum jvm_limitation {
	NO_SYMBOLS,
	UNKNOWN_SYMBOLS,
	NO_CAUSES,
	NO_MIXED,
	NO_STALLS
};

/* How a range of releases runs its safepoints, as far as symbols show it. */
struct jvm_safepoints {
	/* Says whether the library has the symbols that name an operation. */
	bool (*find)(struct binary *binary, struct jvm_layout *layout);
	/* For a library that has those: adds what stands in for USDT probes. */
	int (*add_by_code)(struct binary *binary, struct plan *plan,
			   struct problem *problem);
	/* Adds the probes that follow either bracket. It may be NULL. */
	int (*add_details)(struct binary *binary, struct plan *plan,
			   struct problem *problem);
};

extern const struct jvm_safepoints jvm_safepoints_to_11;
extern const struct jvm_safepoints jvm_safepoints_from_17;

/* labels.c */

/* Says whether the library has the symbols that label a collection. */
bool jvm_find_labels(struct binary *binary, struct jvm_layout *layout);
/* Adds their probes. */
int jvm_add_labels(struct binary *binary, struct jvm_layout *layout,
		   struct plan *plan, struct problem *problem);
/* 0 if the table, whose first place is empty, lacks the name. */
unsigned char jvm_number_in(const struct names *table, const char *name);

/* shortage.c */

/* Adds the probes that tell of a lack of memory, as far as the library has
 * their symbols. */
int jvm_add_shortages(struct binary *binary, struct jvm_layout *layout,
		      struct plan *plan, struct problem *problem);

/* count.c */

bool jvm_plan_count(struct binary *binary, struct plan *plan);
read_count_fn jvm_read_count;

/* samples.c */

bool jvm_locate(const struct count_query *query, const struct own_count *count,
		struct watch *watch);

/* measure.c */

extern const struct counter_def jvm_counter_sync, jvm_counter_out_of_heap;

bool jvm_is_collector_thread(const char *name);
void jvm_measure(const struct measure_query *query, counter_list *sample);
void jvm_note_pause(const struct gc_event *pause, void *kept,
		    counter_list *sample);
void jvm_note_state(const void *state, void *kept, counter_list *sample);

/* advice.c */

void jvm_advise(const struct process *process, advice_list *list);
void jvm_diagnose_full_heap(const struct process *process, advice_list *list);
double jvm_wait_for_late_threads(const struct process *process);

/* jvm.c */

extern const struct runtime jvm_runtime;

/* Adds the callee's entry, and fails unless the caller calls it: a function
 * that was inlined keeps its symbol, but never runs. */
int jvm_add_if_called(struct binary *binary, const char *caller,
		      const char *callee, int role, struct plan *plan,
		      struct problem *problem);
