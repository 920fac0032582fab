/* A line for each distinct stack, with the microseconds paused there: what
 * flame graph tools read. */
#include <inttypes.h>

#include "base/text.h"
#include "model/stack_tree.h"
#include "output/report/format.h"

struct folded {
	struct report_writer writer;
	struct stack_tree tree;
	int64_t without_stack_ns;
};

static void see_event(struct report_listener *listener,
		      const struct gc_event *event)
{
	struct folded *folded =
		CONTAINER_OF(listener, struct folded, writer.listener);

	if (event->depth)
		stack_tree_add(&folded->tree, EMPTY_STACK, event->frames,
			       event->depth, event->total_ns);
	else if (gc_event_is_counted(event))
		add_if_known(&folded->without_stack_ns, event->total_ns);
}

static void add_frames(struct text *line, const struct stack_tree *tree,
		       uint32_t node)
{
	VECTOR(const char *) frames = { 0 };

	for (; node; node = tree->nodes.items[node].caller)
		VECTOR_PUSH(&frames, stack_tree_frame(tree, node));
	while (frames.count--) {
		size_t start = line->length;

		text_add_escaped(line, frames.items[frames.count]);
		/* The format has no way to escape its separator. */
		for (size_t i = start; i < line->length; i++)
			if (line->data[i] == ';')
				line->data[i] = ',';
		text_add(line, frames.count ? ";" : "");
	}
	VECTOR_FREE(&frames);
}

static void write_line(FILE *out, const char *frames, int64_t ns)
{
	if (ns)
		fprintf(out, "%s %" PRId64 "\n", frames,
			ns / MICROSECOND +
				(ns % MICROSECOND >= MICROSECOND / 2));
}

static int finish(struct report_writer *writer, const struct report *report,
		  struct problem *problem)
{
	struct folded *folded = CONTAINER_OF(writer, struct folded, writer);
	const struct stack_tree *tree = &folded->tree;
	struct text line = { 0 };

	(void)report;
	if (!tree->nodes.count)
		return FAIL(problem, "the input has no stacks; record with "
				     "gctrace --stacks -w FILE");
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		if (!tree->nodes.items[node].own_ns)
			continue;
		text_clear(&line);
		add_frames(&line, tree, node);
		write_line(writer->out, text_string(&line),
			   tree->nodes.items[node].own_ns);
	}
	add_if_known(&folded->without_stack_ns, tree->nodes.items[0].own_ns);
	write_line(writer->out, "(no stack)", folded->without_stack_ns);
	text_free(&line);
	return 0;
}

static void release(struct report_writer *writer)
{
	stack_tree_free(&CONTAINER_OF(writer, struct folded, writer)->tree);
}

struct report_writer *folded_report_new(FILE *out)
{
	struct folded *folded = xcalloc(1, sizeof(*folded));

	folded->writer = (struct report_writer){ .listener.event = see_event,
						 .out = out,
						 .finish = finish,
						 .release = release };
	return &folded->writer;
}
