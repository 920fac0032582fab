/* Two reports side by side, as rates, so that runs of any length compare. */
#pragma once

#include "model/report.h"
#include "output/text/terminal.h"

/* The processes of one report that have the same runtime and command. */
struct side {
	const char *command;
	int64_t processes; /* 0 if that report has none. */
	int64_t observed_ns;
	struct stats stats;
};

enum {
	BEFORE,
	AFTER,
	SIDES
};

struct match {
	const char *runtime;
	struct side sides[SIDES];
};

struct comparison {
	int64_t long_ns;	      /* Pauses from this length on are long. */
	VECTOR(struct match) matches; /* The longest pause first. */
};

/* Borrows from the reports. */
void comparison_make(struct comparison *comparison,
		     const struct report reports[SIDES], int64_t long_ns);
void comparison_free(struct comparison *comparison);

void comparison_add_text(struct text *text, const struct terminal *terminal,
			 const struct comparison *comparison);
void comparison_add_json(struct text *text,
			 const struct comparison *comparison);
