#include "trace/instances/ledger.h"

#include <sys/param.h>

#include "base/units.h"
#include "model/event.h"

/* A number beyond these is other data, as in memory that has been freed. The
 * limits also keep the sums from overflowing. */
#define MAX_COLLECTIONS (UINT64_C(1) << 48)
#define MAX_PAUSED_NS (UINT64_C(1) << 58)
#define MAX_RISE_IN_A_COPY 1000000
#define MAX_TIME_IN_A_COPY HOUR

static struct ledger_line sum_of(const struct ledger_page *page)
{
	struct ledger_line sum = { 0 };

	for (size_t i = 0; i < MAX_GENERATIONS; i++) {
		sum.collections += page->lines[i].collections;
		sum.paused_ns += page->lines[i].paused_ns;
	}
	return sum;
}

int64_t ledger_collections(const struct ledger *ledger)
{
	return sum_of(&ledger->counted).collections;
}

/* Returns false if the totals cannot be true. */
static bool page_of(const struct ledger *ledger,
		    const struct own_totals *totals, struct ledger_page *page)
{
	*page = ledger->counted;
	for (size_t i = 0; i < MAX_GENERATIONS; i++) {
		if (totals->collections[i] > MAX_COLLECTIONS ||
		    totals->paused_ns[i] > MAX_PAUSED_NS)
			return false;
		page->lines[i].collections = (int64_t)totals->collections[i];
		if (totals->has_time)
			page->lines[i].paused_ns =
				(int64_t)totals->paused_ns[i];
	}
	return true;
}

/* Takes the page as counted, with nothing more owed for it. */
static void rebase(struct ledger *ledger, const struct ledger_page *page)
{
	for (size_t i = 0; i < MAX_GENERATIONS; i++) {
		struct ledger_line *reported = &ledger->reported.lines[i];
		const struct ledger_line *old = &ledger->counted.lines[i];

		reported->collections +=
			page->lines[i].collections - old->collections;
		reported->paused_ns +=
			page->lines[i].paused_ns - old->paused_ns;
	}
	ledger->counted = *page;
}

/* Readings and copies overtake each other, and the totals only ever rise. */
static void take_if_later(struct ledger *ledger, const struct ledger_page *page)
{
	struct ledger_line old = sum_of(&ledger->counted), next = sum_of(page);

	if (next.collections >= old.collections &&
	    next.paused_ns >= old.paused_ns)
		ledger->counted = *page;
}

void ledger_start_at_zero(struct ledger *ledger)
{
	ledger->has_start = true;
}

void ledger_add_reading(struct ledger *ledger, const struct own_count *count,
			int64_t at_fork)
{
	struct ledger_page page;
	int64_t total;

	if (!page_of(ledger, &count->totals, &page))
		return;
	total = sum_of(&page).collections;
	/* Python drops a subinterpreter's count when that ends. */
	if (!ledger->has_start || (count->scope != ledger->scope &&
				   total < ledger_collections(ledger)))
		rebase(ledger, &page);
	else
		take_if_later(ledger, &page);
	if (!ledger->has_start && at_fork != UNKNOWN && at_fork < total)
		ledger->reported.lines[NO_GENERATION].collections -=
			total - at_fork;
	ledger->has_start = true;
	ledger->has_own_time = count->totals.has_time;
	ledger->scope = count->scope;
}

static void add_copied_words(struct ledger *ledger, const __u64 *copies,
			     const struct count_words *words)
{
	struct ledger_line old = sum_of(&ledger->counted), next;
	struct own_totals totals = { 0 };
	struct ledger_page page;

	if (!words->count || words->count > MAX_COUNT_WORDS)
		return;
	for (size_t i = 0; i < words->count; i++) {
		if (!copies[i])
			return;
		own_totals_add(&totals, words->items[i], copies[i] - 1);
	}
	if (!page_of(ledger, &totals, &page))
		return;
	next = sum_of(&page);
	if (next.collections - old.collections <= MAX_RISE_IN_A_COPY &&
	    next.paused_ns - old.paused_ns <= MAX_TIME_IN_A_COPY)
		take_if_later(ledger, &page);
}

void ledger_add_samples(struct ledger *ledger,
			const struct sampled_totals *sampled,
			const struct count_words *words)
{
	for (size_t i = 0; i < MAX_GENERATIONS && !ledger->has_own_time; i++)
		ledger->counted.lines[i].paused_ns =
			(int64_t)sampled->paused_ns[i];
	add_copied_words(ledger, sampled->words, words);
}

void ledger_note_pause(struct ledger *ledger, size_t generation, int64_t ns)
{
	ledger->reported.lines[generation % MAX_GENERATIONS].paused_ns += ns;
}

/* Pays as much of a debt as is left of the whole. */
static int64_t pay(int64_t counted, int64_t *reported, int64_t *left)
{
	int64_t paid = MAX(MIN(counted - *reported, *left), 0);

	*reported += paid;
	*left -= paid;
	return paid;
}

/* A long pause's length is an estimate, and it may be counted under another
 * generation. So one line can be overpaid, and the others get that much less.
 */
struct ledger_page ledger_settle(struct ledger *ledger,
				 const struct ledger_page *in_progress)
{
	struct ledger_line left = sum_of(&ledger->counted);
	struct ledger_line reported = sum_of(&ledger->reported);
	struct ledger_page owed;

	left.collections -= reported.collections;
	left.paused_ns -= reported.paused_ns + sum_of(in_progress).paused_ns;
	for (size_t i = 0; i < MAX_GENERATIONS; i++) {
		const struct ledger_line *counted = &ledger->counted.lines[i];
		struct ledger_line *paid = &ledger->reported.lines[i];

		owed.lines[i] = (struct ledger_line){
			pay(counted->collections, &paid->collections,
			    &left.collections),
			pay(counted->paused_ns -
				    in_progress->lines[i].paused_ns,
			    &paid->paused_ns, &left.paused_ns),
		};
	}
	return owed;
}
