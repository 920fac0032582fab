#include "model/event.h"

#include <string.h>

struct gc_event gc_event_new(enum event_kind kind, struct process *process,
			     int64_t time, int64_t clock)
{
	return (struct gc_event){
		.kind = kind,
		.process = process,
		.time = time,
		.clock = clock,
		.tid = UNKNOWN,
		.collection = UNKNOWN,
		.total_ns = UNKNOWN,
		.max_ns = UNKNOWN,
		.cpu_ns = UNKNOWN,
		.examined = UNKNOWN,
		.collected = UNKNOWN,
		.uncollectable = UNKNOWN,
		.heap_bytes = UNKNOWN,
	};
}

const char *gc_event_name(enum event_kind kind)
{
	static const char *const names[] = {
		[EVENT_ATTACH] = "attach", [EVENT_PAUSE] = "pause",
		[EVENT_LOST] = "lost",	   [EVENT_OMITTED] = "omitted",
		[EVENT_SAMPLE] = "sample", [EVENT_UNFINISHED] = "unfinished",
		[EVENT_DETACH] = "detach", [EVENT_ESTIMATE] = "estimate",
	};

	return names[kind];
}

bool gc_event_is_counted(const struct gc_event *event)
{
	return event->pauses || event->kind == EVENT_ESTIMATE;
}

bool frame_is_a_mark(const char *frame)
{
	return !strcmp(frame, FRAME_UNKNOWN) || !strcmp(frame, FRAME_CUT);
}

void frames_reverse(const char **frames, size_t depth)
{
	for (size_t i = 0; i < depth / 2; i++) {
		const char *first = frames[i];

		frames[i] = frames[depth - 1 - i];
		frames[depth - 1 - i] = first;
	}
}
