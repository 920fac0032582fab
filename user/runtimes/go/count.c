/* The count is memstats.numgc, which programs see as MemStats.NumGC. */
#include "runtimes/go/count.h"

#include <string.h>

#include "runtimes/go/table.h"
#include "runtimes/go/variable.h"

/* Its neighbours, by their distance from it. Two rings of 256 words lie between
 * the total of all pauses and the count. */
#define PAUSE_TOTAL (-4104)
#define LOGGED_CYCLES 256
#define FORCED_CYCLES 4

static bool is_count(const void *termination, struct go_variable variable)
{
	return go_writes(termination, go_neighbour(variable, PAUSE_TOTAL),
			 sizeof(uint64_t)) &&
	       go_writes(termination, go_neighbour(variable, FORCED_CYCLES),
			 sizeof(uint32_t));
}

bool go_plan_count(struct binary *binary, struct plan *plan)
{
	const struct routine *termination;
	struct go_variable count;
	struct go_table table;
	struct problem ignored;

	if (go_table_open(&table, binary, &ignored))
		return false;
	termination = go_routine_named(&table, "runtime.gcMarkTermination");
	if (!termination || !go_only_written(termination, sizeof(uint32_t),
					     is_count, termination, &count))
		return false;
	PLAN_SET_COUNT_LAYOUT(plan, count);
	return true;
}

enum count_result go_read_count(const struct count_query *query,
				struct own_count *count)
{
	const struct go_variable *variable =
		(const void *)query->plan->count_layout;
	uint64_t address;

	return go_address_of(query, variable, &address) &&
			       own_count_add(count, query, address,
					     sizeof(uint32_t), 0) &&
			       own_count_add_word(count, query,
						  (struct count_word){
							  address + PAUSE_TOTAL,
							  true, WORD_IS_TIME,
							  0 }) ?
		       COUNT_READ :
		       COUNT_UNREADABLE;
}

/* A plugin shares its host's count, which would then be reported twice. */
bool go_can_be_sampled(const struct plan *plan)
{
	return plan->has_count &&
	       !((const struct go_variable *)plan->count_layout)->pointer;
}

/* MemStats.PauseNs and PauseEnd. Each entry is the sum of a cycle's pauses. */
void go_read_pauses(const struct count_query *query,
		    const struct own_count *count, uint64_t since,
		    own_pause_list *pauses)
{
	struct {
		int64_t lengths[LOGGED_CYCLES];
		int64_t ends[LOGGED_CYCLES];
	} log;
	uint64_t until = count->collections;

	if (since >= until ||
	    !query->memory->read(query->memory, count->source - sizeof(log),
				 &log, sizeof(log)))
		return;
	/* The oldest entry may have been written over since the count was read.
	 */
	if (until - since >= LOGGED_CYCLES)
		since = until - LOGGED_CYCLES + 1;
	for (uint64_t cycle = since; cycle < until; cycle++)
		if (log.ends[cycle % LOGGED_CYCLES] > 0)
			VECTOR_PUSH(
				pauses,
				((struct own_pause){
					log.ends[cycle % LOGGED_CYCLES],
					log.lengths[cycle % LOGGED_CYCLES] }));
}
