#include "output/report/html/flame.h"

#include <math.h>

#include "output/report/html/markup.h"
#include "output/text/terminal.h"
#include "runtimes/runtime.h"

/* Narrower boxes could hold no letter. */
#define NARROWEST_PERCENT 0.5
/* A library's frame that passes on this much of its time joins the next. */
#define FOLDED_FROM_PERCENT 98
#define MAX_LEVELS 100

struct link {
	uint32_t first_callee;
	uint32_t next_beside;
};

struct flame {
	FILE *out;
	const struct stack_tree *tree;
	const struct stack_hooks *hooks;
	struct link *links; /* For each node, among those that are drawn. */
	int64_t total_ns;
};

static uint32_t root_of(struct stack_tree *tree, const struct process *process)
{
	struct label key;

	snprintf(key.text, sizeof(key.text), "%p", (const void *)process);
	return stack_tree_step(tree, EMPTY_STACK, key.text);
}

void flame_add(struct stack_tree *tree, const struct gc_event *event)
{
	uint32_t root = event->depth ? root_of(tree, event->process) : 0;

	if (root)
		stack_tree_add(tree, root, event->frames, event->depth,
			       event->total_ns);
}

static int64_t time_of(const struct flame *flame, uint32_t node)
{
	return flame->tree->nodes.items[node].total_ns;
}

/* Each node's callees are linked with the widest first. */
static void link_nodes(struct flame *flame)
{
	const struct stack_tree *tree = flame->tree;

	flame->links = xcalloc(tree->nodes.count, sizeof(*flame->links));
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		uint32_t caller = tree->nodes.items[node].caller;
		uint32_t *place = &flame->links[caller].first_callee;

		if (!caller || percent_of(time_of(flame, node),
					  flame->total_ns) < NARROWEST_PERCENT)
			continue;
		while (*place && time_of(flame, *place) >= time_of(flame, node))
			place = &flame->links[*place].next_beside;
		flame->links[node].next_beside = *place;
		*place = node;
	}
}

static bool is_own(const struct flame *flame, uint32_t node)
{
	return frame_is_own_code(flame->hooks,
				 stack_tree_frame(flame->tree, node));
}

/* Frameworks are dozens of frames deep. Returns the last that joins the node.
 */
static uint32_t fold(const struct flame *flame, uint32_t node, int *more)
{
	uint32_t last = node, next;

	for (*more = 0;
	     !is_own(flame, last) && (next = flame->links[last].first_callee) &&
	     !is_own(flame, next) &&
	     percent_of(time_of(flame, next), time_of(flame, node)) >=
		     FOLDED_FROM_PERCENT;
	     ++*more)
		last = next;
	return last;
}

/* The function, and then the file without its folders. */
static void write_label(FILE *out, const char *frame)
{
	const char *in = strstr(frame, " in ");
	const char *slash =
		in ? memrchr(frame, '/', (size_t)(in - frame)) : NULL;
	const char *file = slash ? slash + 1 : frame;
	struct text label = { 0 };

	if (in)
		text_addf(&label, "%s (%.*s)", in + strlen(" in "),
			  (int)(in - file), file);
	html_words(out, in ? label.data : frame);
	text_free(&label);
}

/* Returns the node whose callees go below the box. */
static uint32_t open_box(const struct flame *flame, uint32_t node,
			 int64_t row_ns)
{
	int more;
	uint32_t last = fold(flame, node, &more);
	const char *frame = stack_tree_frame(flame->tree, last);

	/* Rounded down, or the last box of a row could wrap. */
	fprintf(flame->out, "<div style='width:%.2f%%'><p%s title='%s, %s: ",
		floor(100 * percent_of(time_of(flame, node), row_ns)) / 100,
		is_own(flame, node) ? " class=own" : "",
		duration_label(time_of(flame, node)).text,
		share_label(time_of(flame, node), flame->total_ns).text);
	html_words(flame->out, frame);
	fputs("'>", flame->out);
	write_label(flame->out, frame);
	if (more)
		fprintf(flame->out, ", after %d more", more);
	fputs("</p>", flame->out);
	return last;
}

static void write_boxes(const struct flame *flame, uint32_t root)
{
	struct {
		uint32_t next;
		int64_t ns;
	} rows[MAX_LEVELS] = { { flame->links[root].first_callee,
				 flame->total_ns } };

	for (int level = 0; level >= 0;) {
		uint32_t node = rows[level].next, last;

		if (!node) {
			fputs(level-- ? "</div>" : "", flame->out);
			continue;
		}
		rows[level].next = flame->links[node].next_beside;
		last = open_box(flame, node, rows[level].ns);
		level++;
		rows[level].next = level + 1 < MAX_LEVELS ?
					   flame->links[last].first_callee :
					   EMPTY_STACK;
		rows[level].ns = time_of(flame, node);
	}
}

void html_flame(FILE *out, struct stack_tree *tree,
		const struct process *process)
{
	const struct runtime *runtime = runtime_named(process->runtime);
	uint32_t root = root_of(tree, process);
	struct flame flame = { out, tree, runtime ? &runtime->stacks : NULL,
			       NULL,
			       root ? tree->nodes.items[root].total_ns : 0 };

	if (!flame.total_ns)
		return;
	link_nodes(&flame);
	fputs("<h3>Stacks</h3><div class=flame>", out);
	write_boxes(&flame, root);
	fputs("</div>\n", out);
	html_note(
		out,
		"Callers are above, and widths are time paused, %s in all. "
		"Your own code is coloured. A stack shows what allocated last, "
		"not what made a pause long.",
		duration_label(flame.total_ns).text);
	free(flame.links);
}
