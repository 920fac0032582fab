/* Checks the advice that a made-up run earns. A test file that includes this
 * has its own `struct run`, and a process_of() that makes a process from one.
 */
#pragma once

#include "base/text.h"
#include "runtimes/advice/advice.h"
#include "unit.h"

/* The first piece, from the last call of ids_for. */
static struct advice given;

static inline void assert_whole(const char *sentences)
{
	assert_true(*sentences);
	assert_int_equal(sentences[strlen(sentences) - 1], '.');
	assert_null(strstr(sentences, "nan"));
	assert_null(strstr(sentences, "inf"));
}

/* Frees the process. */
static inline const char *ids_earned_by(struct process *process)
{
	static struct text ids;
	advice_list list = advice_for(process);

	text_clear(&ids);
	VECTOR_FOREACH(advice, &list) {
		text_addf(&ids, "%s%s", ids.length ? " " : "", advice->id);
		assert_whole(advice->evidence);
		assert_whole(advice->remedy);
	}
	given = list.count ? list.items[0] : (struct advice){ 0 };
	VECTOR_FREE(&list);
	process_free(process);
	return text_string(&ids);
}

#define ids_for(run) ids_earned_by(process_of(&(run)))
#define assert_earns(run, ids) assert_string_equal(ids_for(run), ids)
/* The same, for a copy of the run with one thing changed. */
#define assert_with(base, change, ids)       \
	do {                                 \
		struct run changed = (base); \
		(&changed)->change;          \
		assert_earns(changed, ids);  \
	} while (0)
