/* A flame graph of the stacks that set pauses off, weighted by time paused. */
#pragma once

#include <stdio.h>

#include "model/process.h"
#include "model/stack_tree.h"

/* All processes share the tree. Each has an outermost node of its own. */
void flame_add(struct stack_tree *tree, const struct gc_event *event);
/* With its heading. Draws nothing for a process without stacks. */
void html_flame(FILE *out, struct stack_tree *tree,
		const struct process *process);
