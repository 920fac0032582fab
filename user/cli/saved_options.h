/* The options that choose from saved files: for report, diff and check. */
#pragma once

#include "cli/usage.h"
#include "input/input.h"

#define REDACT_OPTION                                                 \
	{                                                             \
		"redact", OPTION_REDACT, NULL, 0,                     \
			"Show workloads in place of command lines", 0 \
	}

struct saved_options {
	struct input_choice choice;
	/* The parsers of the filters fill these in, as for a live run. */
	struct selection_options selection;
	struct tracer_options filters;
};

/* The children of a command's parser. Their one input is a saved_options. */
extern const struct argp_child saved_children[];

/* The result borrows from the options. */
struct input_choice saved_options_choice(const struct saved_options *options);
void saved_options_free(struct saved_options *options);
