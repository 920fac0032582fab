/* What the commands share in reading their arguments. */
#pragma once

#include <argp.h>

#include "base/text.h"
#include "base/units.h"
#include "trace/tracer.h"

#define DEFAULT_RING_BYTES (4 * MIB)
#define SMALLEST_RING_BYTES (4 * KIB)

/* Options without a letter. */
enum {
	OPTION_JSON = 256,
	OPTION_METHOD,
	OPTION_DEEP,
	OPTION_MATCH,
	OPTION_EXCLUDE,
	OPTION_CONTAINER,
	OPTION_CGROUP,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_REDACT,
	FIRST_OWN_OPTION
};

/* What narrows the choice of processes and of the way to probe them. */
struct selection_options {
	struct tracer_options *tracer;
	regex_t match;
	regex_t exclude;
	char *cgroup;
};

/* Children for a command's parser. Their input is a selection_options. The
 * first is the part of the second that saved files have too. */
extern const struct argp common_filter_parser, filter_parser, method_parser;

void selection_options_init(struct selection_options *selection,
			    struct tracer_options *tracer);
void selection_options_free(struct selection_options *selection);

/* Parses with -h, -V and -v added. Exits on bad usage, with one line. */
void parse_arguments(const struct argp *parser, const char *name, int argc,
		     char **argv, void *input);
_Noreturn void usage_error(const char *format, ...) PRINTF_LIKE(1);
/* The value of a TIME option. Exits if it is none, or under the least. */
int64_t duration_of(const char *option, const char *value, int64_t bare_unit,
		    int64_t least);

/* Adds the value of -p. Exits if it is no list of process ids. */
void add_pids(pid_list *pids, const char *list);

/* Writes and frees the text. Returns 0, or 1 once it has said what failed. */
int print_and_free(struct text *text);
