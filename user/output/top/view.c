#include "output/top/view.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/top/pages.h"

/* The least heights at which these lines show. */
#define HEADING_FROM 2
#define TITLE_FROM 4
#define KEYS_FROM 5
#define WARNING_FROM 6

void view_init(struct view *view, struct history *live, struct notices *notices)
{
	*view = (struct view){ .live = live, .notices = notices };
}

void view_free(struct view *view)
{
	history_free(&view->frozen);
}

static const struct history *shown_history(const struct view *view)
{
	return view->is_frozen ? &view->frozen : view->live;
}

static const struct entry *followed_entry(const struct view *view,
					  const struct ranking *ranking)
{
	VECTOR_FOREACH(entry, &ranking->entries)
		for (size_t i = 0; i < entry->track_count; i++)
			if (entry->tracks[i]->serial == view->followed)
				return entry;
	return NULL;
}

struct ranking view_rank(struct view *view)
{
	struct ranking ranking =
		ranking_of(shown_history(view), &view->criteria);
	const struct entry *followed = followed_entry(view, &ranking);

	if (followed)
		view->selected = (int)(followed - ranking.entries.items);
	view->selected =
		MAX(MIN(view->selected, (int)ranking.entries.count - 1), 0);
	return ranking;
}

bool view_has_news(const struct view *view)
{
	return view->is_stale ||
	       view->changes_drawn != shown_history(view)->changes ||
	       view->warnings_drawn != notices_warning_count(view->notices);
}

static void draw_window(struct pen *pen, const struct history *history)
{
	int64_t ns = history_window_ns(history);

	if (!ns)
		pen_write(pen, PLAIN, "  starting");
	else if (ns >= SECOND && ns < 10 * MINUTE)
		pen_printf(pen, PLAIN, "  last %" PRId64 "s",
			   (ns + SECOND / 2) / SECOND);
	else
		pen_printf(pen, PLAIN, "  last %s", duration_label(ns).text);
}

static void draw_title(const struct view *view)
{
	static const char *const orders[] = {
		"MAX", "P99", "%GC", "RATE", "GC-CPU", "HEAP", "PID", "COMMAND"
	};
	const struct history *history = shown_history(view);
	const struct criteria *criteria = &view->criteria;
	struct label time = time_with_zone_label(history->time, 0);
	struct pen pen = pen_on_line(0, PLAIN);
	int64_t running = 0, lost = 0;

	VECTOR_FOREACH(track, &history->tracks) {
		running += (*track)->process != NULL;
		lost += (*track)->recent.lost;
	}
	pen_write(&pen, view->is_frozen ? BOLD | INVERSE : BOLD | CYAN,
		  view->is_frozen ? "  FROZEN   " : "gctrace top");
	draw_window(&pen, history);
	pen_printf(&pen, PLAIN, ", %" PRId64 " process%s, by %s%s", running,
		   running == 1 ? "" : "es",
		   criteria->grouped && criteria->order == BY_PID ?
			   "PROCS" :
			   orders[criteria->order],
		   criteria->reversed ? " reversed" : "");
	if (lost)
		pen_printf(&pen, YELLOW, ", %" PRId64 " pauses not in P99",
			   lost);
	if (*criteria->filter) {
		pen_write(&pen, PLAIN, ", only ");
		pen_quote(&pen, BOLD, criteria->filter);
	}
	if (history->time && pen_room(&pen) > (int)strlen(time.text)) {
		pen.x = canvas_width() - (int)strlen(time.text);
		pen_write(&pen, PLAIN, time.text);
	}
}

static void draw_prompt(const struct view *view, int y)
{
	struct pen pen = pen_on_line(y, PLAIN);

	pen_write(&pen, BOLD | CYAN, "Filter: ");
	pen_quote(&pen, PLAIN, view->criteria.filter);
	pen_write(&pen, INVERSE, " ");
	pen_write(&pen, FAINT, "  Enter keeps it, Esc clears it");
}

static void draw_keys(const struct view *view, int y, bool has_more)
{
	const bool listing = view->page == PAGE_LISTING;
	const char *const keys[][2] = {
		{ "q", "quit" },
		{ "?", "help" },
		{ listing ? "Enter" : "Esc", listing ? "open" : "back" },
		{ "s", listing ? "sort" : NULL },
		{ "/", listing ? "filter" : NULL },
		{ "g", listing ? "group" : NULL },
		{ "f", view->is_frozen ? "thaw" : "freeze" },
		{ "Down", has_more ? "more" : NULL },
	};
	struct pen pen = pen_on_line(y, PLAIN);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!keys[i][1] || (int)(strlen(keys[i][0]) +
					 strlen(keys[i][1])) >= pen_room(&pen))
			continue;
		pen_write(&pen, BOLD | CYAN, keys[i][0]);
		pen_printf(&pen, PLAIN, " %s  ", keys[i][1]);
	}
}

static void draw_latest_warning(const struct view *view, int y)
{
	struct pen pen = pen_on_line(y, PLAIN);
	struct text text = { 0 };

	notices_warning(view->notices, 0, &text);
	pen_write(&pen, BOLD | CYAN, "w");
	pen_printf(&pen, BOLD | YELLOW,
		   " %zu warning%s: ", view->warnings_drawn,
		   plural(view->warnings_drawn));
	pen_write(&pen, YELLOW, text_string(&text));
	if (!pen_room(&pen)) {
		pen.x = MAX(canvas_width() - (int)strlen("..."), 0);
		pen_write(&pen, YELLOW, "...");
	}
	text_free(&text);
}

static void draw_warnings(struct pen *pen, const struct view *view)
{
	struct text text = { 0 };

	pen_wrap(pen, BOLD,
		 view->warnings_drawn ? "Warnings, the latest first" :
					"No warnings");
	for (size_t age = 0; notices_warning(view->notices, age, &text); age++)
		pen_wrap(pen, PLAIN, text_string(&text));
	text_free(&text);
}

/* This and the next say whether more lies below. */
static bool draw_listing(struct view *view, const struct ranking *ranking,
			 struct pen pen)
{
	int count = (int)ranking->entries.count, room, first;

	if (pen.bottom - pen.y >= HEADING_FROM)
		listing_draw_heading(pen.y++, &view->criteria);
	room = pen.bottom - pen.y;
	first = MIN(MIN(view->first_listed, view->selected), count - room);
	first = MAX(MAX(first, view->selected - room + 1), 0);
	view->first_listed = first;
	for (int i = first; i < MIN(count, first + room); i++)
		listing_draw_entry(pen.y++, &view->criteria,
				   &ranking->entries.items[i],
				   i == view->selected);
	if (!count)
		pen_wrap(&pen, FAINT,
			 *view->criteria.filter ?
				 "Nothing matches the filter; Esc clears it." :
				 "No traced process is running. New ones "
				 "appear as they start.");
	return first + room < count;
}

static void draw_text(struct pen *pen, const struct view *view,
		      const struct ranking *ranking)
{
	const struct entry *entry = followed_entry(view, ranking);

	if (view->page == PAGE_HELP)
		help_draw(pen);
	else if (view->page == PAGE_WARNINGS)
		draw_warnings(pen, view);
	else if (entry)
		detail_draw(pen, entry);
	else
		pen_wrap(pen, PLAIN, "The process is no longer in the view.");
}

static bool draw_scrolled(struct view *view, const struct ranking *ranking,
			  struct pen pen)
{
	struct pen unseen = { 0 };

	draw_text(&unseen, view, ranking);
	view->scrolled =
		MAX(MIN(view->scrolled, unseen.y - view->page_height), 0);
	pen.y -= view->scrolled;
	draw_text(&pen, view, ranking);
	return pen.y > pen.bottom;
}

void view_draw(struct view *view)
{
	struct ranking ranking = view_rank(view);
	int height = canvas_height();
	bool has_keys = height >= KEYS_FROM || (view->is_typing && height > 1);
	struct pen body = { .bottom = height - has_keys };
	bool has_more;

	view->is_stale = false;
	view->changes_drawn = shown_history(view)->changes;
	view->warnings_drawn = notices_warning_count(view->notices);
	if (view->page == PAGE_WARNINGS)
		view->warnings_read = view->warnings_drawn;
	if (height >= TITLE_FROM) {
		draw_title(view);
		body.y = body.top = 1;
	}
	if (height >= WARNING_FROM &&
	    view->warnings_drawn > view->warnings_read)
		draw_latest_warning(view, --body.bottom);
	view->page_height = body.bottom - body.top;
	has_more = view->page == PAGE_LISTING ?
			   draw_listing(view, &ranking, body) :
			   draw_scrolled(view, &ranking, body);
	if (has_keys && view->is_typing)
		draw_prompt(view, height - 1);
	else if (has_keys)
		draw_keys(view, height - 1, has_more);
	ranking_free(&ranking);
}
