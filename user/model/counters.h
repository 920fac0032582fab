/* Counters: the measurements that are not a column of every pause. Each has a
 * definition, which says how it adds up and how to show it. A runtime declares
 * its own; those that several share are declared here. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/units.h"

enum counter_kind {
	COUNTER_SUM,   /* Each value is a change, so values add up. */
	COUNTER_LEVEL, /* Each value replaces the one before it. */
};

enum counter_unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_THOUSANDTHS,
};

/* A value that is shown as a word, such as "off". */
struct value_word {
	int64_t value;
	const char *word;
};

/* Counters are the same if their definitions are at the same address. So a
 * definition must outlive every total that it is added to. */
struct counter_def {
	const char *name;  /* In files and in JSON. It never changes. */
	const char *label; /* For people. In a group, the name of its row. */
	enum counter_kind kind;
	enum counter_unit unit;
	/* The table that shows it with related counters, or NULL. */
	const struct counter_group *group;
	bool is_estimate;
	/* Outputs for people say it in words, and leave it out of their lists
	 * of counters. */
	bool has_own_wording;
	/* It is one of the collector's settings, which `label` names. */
	bool is_setting;
	/* It is a share of GC's CPU time, such as "marking". */
	bool is_part_of_gc_cpu;
	const struct value_word *words; /* NULL, or ended by a NULL word. */
	const char *help; /* NULL if a later release wrote the counter. */
};

/* A table with a row for each label, and in it a count and a time. */
struct counter_group {
	const char *row_heading;
	const char *count_heading;
};

/* For a table of pointers to definitions. */
#define COUNTER_DEF(...) (&(const struct counter_def){ __VA_ARGS__ })
#define COUNT_COUNTER(word, ...) \
	COUNTER_DEF(.name = word, .label = word, __VA_ARGS__)
#define TIME_COUNTER(word, ...)                                         \
	COUNTER_DEF(.name = word "_ns", .label = word, .unit = UNIT_NS, \
		    __VA_ARGS__)

/* Initialises a setting's definition. It is saved as setting_WORD_now. */
#define SETTING(shown, word, ...)                                 \
	{                                                         \
		.name = "setting_" word "_now", .label = (shown), \
		.kind = COUNTER_LEVEL, .has_own_wording = true,   \
		.is_setting = true, __VA_ARGS__                   \
	}

struct counter_defs {
	const struct counter_def *const *items;
	size_t count;
};

/* Estimates, for a pause whose exact figure is not known. */
extern const struct counter_def counter_examined_est, counter_collected_est;
/* In a row that stands for several pauses: their total, and the longest. */
extern const struct counter_def counter_total_ns, counter_max_ns;
/* What the audit reports: see model/audit.h. */
extern const struct counter_def counter_runtime_collections, counter_untimed,
	counter_audit_gap;
/* For --garbage: the objects that were read, and those that they stand for. */
extern const struct counter_def counter_garbage_sampled, counter_garbage_est;
/* All of the above. */
extern const struct counter_defs shared_counters;

/* Returns NULL if the table has no counter of that name. */
const struct counter_def *counter_named(const struct counter_defs *table,
					const char *name);

struct counter {
	const struct counter_def *def;
	int64_t value;
};

typedef VECTOR(struct counter) counter_list;

/* Adds later values of the same process: sums add up, and a level replaces the
 * earlier one. */
void counters_add(counter_list *total, const struct counter *counters,
		  size_t count);
/* Adds the totals of another process: sums and levels both add up. */
void counters_combine(counter_list *total, const counter_list *other);

/* The word for its value, or NULL. */
const char *counter_word(const struct counter *counter);
/* Its value for people: a word, or a number with its unit. */
struct label counter_value_label(const struct counter *counter);

struct caption {
	char text[96];
};

/* Its label in plain words, as in "copied" for copied_bytes. */
struct caption counter_caption(const struct counter_def *def);

/* Both return -1 if that counter is not there. */
int64_t counter_find(const struct counter *counters, size_t count,
		     const struct counter_def *def);
int64_t counter_value(const counter_list *counters,
		      const struct counter_def *def);
