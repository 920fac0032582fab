/* Stacks that share their outer frames, as a tree with numbered nodes. */
#pragma once

#include <stdint.h>

#include "base/index.h"
#include "base/memory.h"
#include "base/number_map.h"
#include "base/units.h"

#define MAX_STACK_NODES 200000
#define MAX_FRAME_TEXT_BYTES (12 * MIB)
#define EMPTY_STACK 0

struct stack_node {
	uint32_t caller; /* Always a lower number. */
	uint32_t frame;
	int64_t own_ns;	  /* Of the pauses whose stack ends here. */
	int64_t total_ns; /* With those of the nodes below. */
};

struct frame_text {
	char *text;
	uint32_t number;
};

/* All zeroes is an empty one. */
struct stack_tree {
	VECTOR(struct stack_node) nodes;
	VECTOR(struct frame_text *) frames;
	struct number_map node_numbers;
	struct index frames_by_text;
	int64_t text_bytes;
};

/* Whether a stack of so many new frames might not fit. */
bool stack_tree_is_full(const struct stack_tree *tree, size_t depth);
/* The node for that frame below its caller, which is added if it is new.
 * Returns EMPTY_STACK if there is no room. */
uint32_t stack_tree_step(struct stack_tree *tree, uint32_t caller,
			 const char *text);
/* Adds a pause's time along its frames, as far as the tree has room for them.
 */
void stack_tree_add(struct stack_tree *tree, uint32_t caller,
		    const char *const *frames, size_t depth, int64_t ns);
const char *stack_tree_frame(const struct stack_tree *tree, uint32_t node);
void stack_tree_free(struct stack_tree *tree);
