/* What the user has chosen to see. keys.c changes it, and view.c draws it. */
#pragma once

#include "output/top/notices.h"
#include "output/top/ranking.h"

enum page {
	PAGE_LISTING,
	PAGE_DETAIL,
	PAGE_HELP,
	PAGE_WARNINGS
};

struct view {
	struct history *live;
	struct history frozen;
	struct notices *notices;
	bool is_frozen;

	enum page page;
	struct criteria criteria;
	bool is_typing;
	/* The serial of a process, which the selection follows; or 0, and it
	 * stays on its line. */
	int64_t followed;
	int selected;
	int first_listed;
	int scrolled; /* On the other pages. */

	/* As of the last frame. */
	int page_height;
	int64_t changes_drawn;
	size_t warnings_drawn;
	size_t warnings_read;
	bool is_stale;
};

void view_init(struct view *view, struct history *live,
	       struct notices *notices);
void view_free(struct view *view);

/* Ranks what is shown, and finds the selection in it. */
struct ranking view_rank(struct view *view);
bool view_has_news(const struct view *view);
void view_draw(struct view *view);

/* False if the key is for quitting. */
bool view_press(struct view *view, int key);
