/* The results of `gctrace heap`, for people and as JSON. */
#pragma once

#include "model/census.h"
#include "output/text/terminal.h"

/* The census must be ranked. */
void census_add_text(struct text *text, const struct terminal *terminal,
		     const struct census *census);
void censuses_add_json(struct text *text, const struct census *censuses,
		       size_t count);
