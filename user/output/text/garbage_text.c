#include "output/text/garbage_text.h"

#include <inttypes.h>
#include <sys/param.h>

#include "model/cost.h"
#include "output/text/terminal.h"

#define TYPES_SHOWN 8
/* A cycle brings along all that hangs from it, so its own objects are few. */
#define CULPRIT_PERCENT 2

void garbage_add_types(struct text *words, const struct process *process)
{
	const garbage_list *list = &process->details.garbage;
	int64_t all = period_counter(&process->run, &counter_garbage_est);

	if (!list->count)
		return;
	text_addf(words, "%" PRId64 " of %" PRId64 " objects sampled:",
		  period_counter(&process->run, &counter_garbage_sampled), all);
	for (size_t i = 0; i < MIN(list->count, TYPES_SHOWN); i++)
		text_addf(words, "%s %s %.0f%%", i ? "," : "",
			  list->items[i].name,
			  percent_of(list->items[i].objects_est, all));
	if (list->count > TYPES_SHOWN)
		text_addf(words, ", and %zu more", list->count - TYPES_SHOWN);
}

static bool is_common(const struct process *process, const char *type)
{
	return percent_of(
		       garbage_objects(&process->details.garbage, type),
		       period_counter(&process->run, &counter_garbage_est)) >=
	       CULPRIT_PERCENT;
}

void garbage_add_culprits(struct text *words, const struct process *process)
{
	if (is_common(process, "traceback") && is_common(process, "frame"))
		text_add(words,
			 "Frames with tracebacks point to a kept exception: a "
			 "variable holds it, and it holds that variable's "
			 "frame. Delete the variable, or keep only the "
			 "message.");
	if (is_common(process, "function") && is_common(process, "cell"))
		text_addf(
			words,
			"%sFunctions with cells point to a closure that names "
			"itself, as a nested recursive function does. Move it "
			"to the module's top level.",
			words->length ? " " : "");
}
