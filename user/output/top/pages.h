/* What the view shows between its title and its last lines. */
#pragma once

#include "output/top/canvas.h"
#include "output/top/notices.h"
#include "output/top/ranking.h"

void listing_draw_heading(int y, const struct criteria *criteria);
void listing_draw_entry(int y, const struct criteria *criteria,
			const struct entry *entry, bool is_selected);
/* The last so many intervals, the latest on the right. */
void listing_draw_sparkline(struct pen *pen, const struct entry *entry,
			    int width);

/* These write on below the screen, so the pen tells how long they are. */
void detail_draw(struct pen *pen, const struct entry *entry);
void help_draw(struct pen *pen);
