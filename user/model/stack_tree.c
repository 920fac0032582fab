#include "model/stack_tree.h"

#include <string.h>

#include "model/stats.h"

static int compare_texts(const void *key, const void *other)
{
	return strcmp(*(char *const *)key, *(char *const *)other);
}

bool stack_tree_is_full(const struct stack_tree *tree, size_t depth)
{
	return tree->nodes.count + depth >= MAX_STACK_NODES ||
	       tree->text_bytes >= MAX_FRAME_TEXT_BYTES / 2;
}

static struct frame_text *frame_for(struct stack_tree *tree, const char *text)
{
	struct frame_text *frame;

	tree->frames_by_text.compare = compare_texts;
	frame = index_find(&tree->frames_by_text, &text);
	if (frame || tree->nodes.count >= MAX_STACK_NODES ||
	    tree->text_bytes + (int64_t)strlen(text) > MAX_FRAME_TEXT_BYTES)
		return frame;
	frame = xcalloc(1, sizeof(*frame));
	*frame = (struct frame_text){ xstrdup(text),
				      (uint32_t)tree->frames.count };
	tree->text_bytes += (int64_t)strlen(text);
	index_add(&tree->frames_by_text, frame);
	VECTOR_PUSH(&tree->frames, frame);
	return frame;
}

uint32_t stack_tree_step(struct stack_tree *tree, uint32_t caller,
			 const char *text)
{
	const struct frame_text *frame = frame_for(tree, text);
	uint64_t key = (uint64_t)caller << 32 | (frame ? frame->number : 0);
	uint32_t node = frame ? number_map_get(&tree->node_numbers, key) : 0;

	if (node || !frame || tree->nodes.count >= MAX_STACK_NODES)
		return node;
	if (!tree->nodes.count)
		VECTOR_PUSH(&tree->nodes, (struct stack_node){ 0 });
	node = (uint32_t)tree->nodes.count;
	VECTOR_PUSH(&tree->nodes,
		    ((struct stack_node){ caller, frame->number, 0, 0 }));
	number_map_set(&tree->node_numbers, key, node);
	return node;
}

void stack_tree_add(struct stack_tree *tree, uint32_t caller,
		    const char *const *frames, size_t depth, int64_t ns)
{
	uint32_t node = caller, next;

	for (size_t i = 0;
	     i < depth && (next = stack_tree_step(tree, node, frames[i])); i++)
		node = next;
	if (!tree->nodes.count)
		return;
	add_if_known(&tree->nodes.items[node].own_ns, ns);
	for (; node; node = tree->nodes.items[node].caller)
		add_if_known(&tree->nodes.items[node].total_ns, ns);
}

const char *stack_tree_frame(const struct stack_tree *tree, uint32_t node)
{
	return tree->frames.items[tree->nodes.items[node].frame]->text;
}

void stack_tree_free(struct stack_tree *tree)
{
	VECTOR_FOREACH(frame, &tree->frames) {
		index_remove(&tree->frames_by_text, *frame);
		free((*frame)->text);
		free(*frame);
	}
	VECTOR_FREE(&tree->frames);
	VECTOR_FREE(&tree->nodes);
	number_map_free(&tree->node_numbers);
	tree->text_bytes = 0;
}
