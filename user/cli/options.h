/* The options of a tracing run. */
#pragma once

#include "cli/usage.h"
#include "output/export/server.h"

struct options {
	struct tracer_options tracer;
	struct selection_options selection;
	struct sudo_user sudo_user;
	int64_t interval_ns;
	int64_t duration_ns; /* 0 for no limit. */
	int64_t min_pause_ns;
	const char *csv_path;
	const char *record_path;
	int64_t rotate_bytes; /* 0 for no rotation. */
	int keep;
	struct endpoint endpoint; /* Without a port if --listen is not given. */
	bool full_screen;
	bool each;
	bool json;
	bool quiet;
	bool as_root;
};

/* These exit on bad usage. */
void options_parse(struct options *options, int argc, char **argv);
void options_parse_top(struct options *options, int argc, char **argv);
void options_free(struct options *options);

bool is_standard_output(const char *path);
