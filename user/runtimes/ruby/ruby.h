/* What the files of the CRuby locator share. */
#pragma once

#include "runtimes/runtime.h"

#include "bpf/runtimes/ruby/abi.h"

/* Offsets in objspace, the structure that holds the collector's state. */
struct ruby_anchors {
	int64_t flags; /* 0 until known, like count. */
	int64_t count;
};

/* latest_gc_info lies this far below the count: from 3.0, and before. */
#define INFO_BELOW_COUNT 0x64
#define INFO_BELOW_COUNT_2_7 0x5c

/* Adds the sites at which pauses begin and end, and completes the anchors. */
int ruby_find_pauses(struct binary *binary, struct ruby_anchors *anchors,
		     routine_list *holders, struct plan *plan,
		     struct problem *problem);
/* Adds those at which marking ends, if it finds any. */
int ruby_find_end_of_marking(struct binary *binary,
			     const struct ruby_anchors *anchors,
			     const routine_list *holders, struct plan *plan,
			     struct problem *problem);

/* count.c */
bool ruby_plan_count(struct binary *binary, struct plan *plan);
read_count_fn ruby_read_count;
bool ruby_locate(const struct count_query *query, const struct own_count *count,
		 struct watch *watch);

/* census.c */
int ruby_plan_census(struct binary *binary, struct plan *plan,
		     struct problem *problem);
int ruby_take_census(const struct census_query *query, struct census *result,
		     struct problem *problem);

/* frames.c */
struct ruby_frames ruby_frames_of(int version);
bool ruby_name_frame(const struct frame_query *query, struct text *names);

/* advice.c */
void ruby_advise(const struct process *process, advice_list *list);

/* measure.c */
enum ruby_setting {
	RUBY_MALLOC_LIMIT,
	RUBY_MALLOC_LIMIT_MAX,
	RUBY_OLDMALLOC_LIMIT,
	RUBY_OLDMALLOC_LIMIT_MAX,
	RUBY_INIT_SLOTS,
	RUBY_POOL_0_INIT_SLOTS,
	RUBY_FREE_SLOTS,
	RUBY_GROWTH_MAX_SLOTS,
	RUBY_GROWTH_FACTOR,
	RUBY_OLDOBJECT_LIMIT_FACTOR,
	RUBY_SETTINGS
};

/* Each is named after its environment variable. */
extern const struct counter_def ruby_settings[RUBY_SETTINGS];
void ruby_measure(const struct measure_query *query, counter_list *sample);
