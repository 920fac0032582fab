/* Turns the ids that an instance's handlers send into text: the frames of
 * --stacks, and the types of --garbage. Private to instances/. */
#pragma once

#include "trace/instances/subject.h"

/* stack_namer.c */
/* Makes the instance's namer, if it has none yet. */
struct stack_namer *namer_of(struct subject *subject,
			     struct instance *instance);
/* Until it is ready, stacks get no names. It may be NULL. */
bool namer_is_ready(const struct stack_namer *namer);
void namer_free(struct stack_namer *namer);
void namer_add_piece(struct stack_namer *namer, const struct code_piece *piece);
/* Sets the event's stack, where and origin. They last until the next call. */
void namer_name_stack(struct stack_namer *namer, const struct stack_part *stack,
		      struct gc_event *event);
/* Returns NULL if it is not known. If the handlers could not read the name,
 * sets its address in the process instead. */
const char *namer_type_name(const struct stack_namer *namer, uint64_t id,
			    uint64_t *address);

/* symbol_copy.c: the part of a file that names its frames, where its plan has
 * one. Processes that run the same file share the copy. */

/* Sets about reading it. Returns NULL if the plan has none. */
struct symbol_use *symbols_begin_use(struct subject *subject,
				     const struct instance *instance);
bool symbols_are_being_read(const struct symbol_use *use);
/* Fills in the query's symbols and load bias, once they have been read. */
void symbols_offer(const struct symbol_use *use, struct frame_query *query);
void symbols_end_use(struct symbol_use *use);

/* garbage.c */
void garbage_add(struct subject *subject, struct instance *instance,
		 const struct garbage_record *record);
/* Reports a sample for each type that has had garbage since the last time. */
void garbage_report(struct garbage_tally *tally, int64_t now, bool is_last);
void garbage_free(struct garbage_tally *tally);
