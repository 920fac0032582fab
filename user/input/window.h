/* The stretch of time that --since and --until choose. */
#pragma once

#include <stdint.h>

#include "base/log.h"

enum when_kind {
	WHEN_NOT_GIVEN,
	WHEN_MOMENT,	  /* Since 1970. */
	WHEN_TIME_OF_DAY, /* Local, and on whichever day the files cover it. */
	WHEN_BEFORE_END,
};

struct when {
	enum when_kind kind;
	int64_t ns;
	const char *given;
};

/* Since 1970. It holds `since`, and not `until`. */
struct window {
	int64_t since;
	int64_t until;
};

#define ALL_TIME ((struct window){ INT64_MIN, INT64_MAX })

bool when_parse(const char *string, struct when *when);
/* Whether its meaning depends on the time that the files cover. */
bool when_needs_span(const struct when *when);
/* Leaves `moment` alone if it was not given. */
int when_resolve(const struct when *when, struct window span, int64_t *moment,
		 struct problem *problem);

static inline bool window_holds(struct window window, int64_t time)
{
	return time >= window.since && time < window.until;
}
