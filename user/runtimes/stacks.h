/* How a runtime names the frames that its handlers send: see bpf/stack.bpf.h.
 * The daemon's side is trace/instances/stack_namer.c. */
#pragma once

#include "base/text.h"
#include "runtimes/plan.h"

/* What the handlers copied from the process. Any of it may be false. */
struct sent_code {
	struct code_facts facts;
	struct text parts[CODE_PARTS];
};

struct frame_query {
	const struct plan *plan;
	struct stack_frame frame;
	const struct sent_code *code; /* NULL if none was sent for its id. */
	/* For a plan that has `symbols`: those bytes of the file. */
	const uint8_t *symbols;
	uint64_t load_bias;
};

struct stack_hooks {
	/* Adds "FILE:LINE in FUNCTION" and a NUL. Code that was inlined adds
	 * several, the innermost first. Returns false if the frame is unknown.
	 */
	bool (*name_frame)(const struct frame_query *query, struct text *names);
	/* Optional. Such frames are left out where they are the innermost. */
	bool (*is_collector_frame)(const char *frame);
	/* A frame that holds one of these, up to a NULL, lies in the standard
	 * library or an installed package. */
	const char *const *library_marks;
	/* Optional. Tells further such frames. */
	bool (*is_library_frame)(const char *frame);
	/* A whole stack's outermost frame adds no name, so one that does shows
	 * that the chain of frames was broken. */
	bool hides_outermost;
};

bool frame_is_own_code(const struct stack_hooks *hooks, const char *frame);
/* The innermost frame of the application's own code, or else the innermost. The
 * frames start with the outermost. */
const char *stack_origin(const struct stack_hooks *hooks,
			 const char *const *frames, size_t depth);
/* For names that are plain bytes. Adds ":LINE in " unless the line is 0. */
bool frame_add_file_and_line(struct text *names, const struct text *file,
			     int64_t line);
bool frame_add_bytes(struct text *names, const struct text *part);
