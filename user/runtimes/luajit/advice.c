/* LuaJIT: when the one step that cannot be split has grown long. */
#include "runtimes/advice/figures.h"
#include "runtimes/luajit/luajit.h"

#define MIN_CYCLES 3
/* Other steps take some microseconds. */
#define LONG_ATOMIC_NS (2 * MILLISECOND)

void luajit_advise(const struct process *process, advice_list *list)
{
	struct tally steps = tally_generation(process, "incremental");
	struct tally atomic = tally_phases(process, "incremental", "atomic");

	if (atomic.pauses < MIN_CYCLES ||
	    ratio(atomic.work_ns, atomic.pauses) < LONG_ATOMIC_NS)
		return;
	advice_add(
		list, "luajit-atomic",
		"No setting shortens this phase. It goes again through the "
		"whole of each table that was written to during the cycle, and "
		"through all weak tables, coroutines and userdata. Split large "
		"tables into small ones, keep what changes apart from what "
		"does not, and hold fewer of the other three.",
		"The atomic phase ran %.0f times and took %s each, where "
		"the mean of all steps was %s.",
		atomic.pauses,
		time_label(ratio(atomic.wall_ns, atomic.pauses)).text,
		time_label(ratio(steps.wall_ns, steps.pauses)).text);
}
