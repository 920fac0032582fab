/* What each key does to the view. */
#include <curses.h>
#include <limits.h>
#include <sys/param.h>

#include "output/top/screen.h"
#include "output/top/view.h"

#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 0x1b
#define DELETE 0x7f
#define ALL_THE_WAY (INT_MAX / 4)

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
	return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

static void select_first(struct view *view)
{
	view->followed = view->selected = 0;
}

static void type(struct view *view, int key)
{
	char *filter = view->criteria.filter;
	size_t length = strlen(filter);

	if (key == ESCAPE || key == CONTROL('U')) {
		length = 0;
	} else if (is_backspace(key)) {
		/* A whole UTF-8 character. */
		while (length && (filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= ' ' && key <= UCHAR_MAX &&
		   length + 1 < sizeof(view->criteria.filter)) {
		filter[length++] = (char)key;
	}
	filter[length] = '\0';
	view->is_typing = key != ESCAPE && !is_enter(key);
	select_first(view);
}

/* False if there is nothing to select. */
static bool move_selection(struct view *view, int step)
{
	struct ranking ranking = view_rank(view);
	int last = (int)ranking.entries.count - 1;

	if (last >= 0) {
		view->selected = MAX(MIN(view->selected + step, last), 0);
		view->followed =
			ranking.entries.items[view->selected].tracks[0]->serial;
	}
	ranking_free(&ranking);
	return last >= 0;
}

static int step_of(const struct view *view, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -MAX(view->page_height - 1, 1);
	case KEY_NPAGE:
		return MAX(view->page_height - 1, 1);
	case KEY_HOME:
		return -ALL_THE_WAY;
	case KEY_END:
		return ALL_THE_WAY;
	default:
		return 0;
	}
}

static void go_by(struct view *view, int step)
{
	if (view->page != PAGE_LISTING)
		view->scrolled =
			MAX(MIN(view->scrolled + step, ALL_THE_WAY), 0);
	else if (move_selection(view, step) && !view->selected)
		select_first(view);
}

/* Asking for the page that is open goes back to the listing. */
static void turn_to(struct view *view, enum page page)
{
	view->page = view->page == page ? PAGE_LISTING : page;
	view->scrolled = 0;
	view->live->pinned = view->page == PAGE_DETAIL ? view->followed : 0;
	if (view->page == PAGE_LISTING && !view->selected)
		select_first(view);
}

static void freeze_or_thaw(struct view *view)
{
	view->is_frozen = !view->is_frozen;
	if (view->is_frozen)
		history_copy(&view->frozen, view->live);
	else
		history_free(&view->frozen);
}

static void press_in_listing(struct view *view, int key)
{
	struct criteria *criteria = &view->criteria;

	if (is_enter(key) || key == KEY_RIGHT) {
		if (move_selection(view, 0))
			turn_to(view, PAGE_DETAIL);
	} else if (key == 's' || key == 'S') {
		criteria->order =
			(criteria->order + (key == 's' ? 1 : ORDER_COUNT - 1)) %
			ORDER_COUNT;
		select_first(view);
	} else if (key == 'r') {
		criteria->reversed = !criteria->reversed;
		select_first(view);
	} else if (key == 'g') {
		criteria->grouped = !criteria->grouped;
	} else if (key == '/') {
		view->is_typing = true;
	} else if (key == ESCAPE) {
		*criteria->filter = '\0';
	}
}

bool view_press(struct view *view, int key)
{
	view->is_stale = true;
	if (key == CONTROL('L'))
		screen_repaint();
	else if (view->is_typing)
		type(view, key);
	else if (key == 'q' || key == 'Q')
		return false;
	else if (step_of(view, key))
		go_by(view, step_of(view, key));
	else if (key == '?' || key == 'h' || key == KEY_F(1))
		turn_to(view, PAGE_HELP);
	else if (key == 'w')
		turn_to(view, PAGE_WARNINGS);
	else if (key == 'f' || key == ' ')
		freeze_or_thaw(view);
	else if (view->page == PAGE_LISTING)
		press_in_listing(view, key);
	else if (key == ESCAPE || key == KEY_LEFT || is_enter(key) ||
		 is_backspace(key))
		turn_to(view, PAGE_LISTING);
	return true;
}
