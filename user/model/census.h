/* What fills one process's heap, by type. */
#pragma once

#include <stdint.h>

#include "base/index.h"
#include "base/memory.h"

/* Types beyond this many names are added up in one row. */
#define MAX_CENSUS_ROWS 50000
#define HOLDERS_KEPT 3

struct holder {
	char *path; /* NULL in an unused place. */
	int64_t objects;
};

struct census_row {
	char *type; /* Types that share a name share a row. */
	int64_t objects;
	int64_t bytes;
	int64_t young;
	int64_t frozen;
	int64_t objects_change;
	int64_t bytes_change;
	/* The paths that lead to the most objects, most first. */
	struct holder holders[HOLDERS_KEPT];
	int64_t unreached; /* Objects that no path leads to. */
};

struct census {
	uint32_t pid;
	const char *runtime;
	char version[32];
	char *command;
	/* A sentence on what this runtime's figures cover. */
	const char *scope;

	VECTOR(struct census_row *) rows;
	struct index by_type;
	/* Which of a row's figures are known. */
	bool has_ages;
	bool has_frozen;
	bool has_holders;
	bool ages_kept_changing;  /* Why has_ages is false. */
	int64_t compared_over_ns; /* 0 unless the changes are known. */

	int64_t scanned_bytes;
	int64_t swapped_bytes; /* Left alone, so their objects are missing. */
};

/* Adds the row if it is new. */
struct census_row *census_row_for(struct census *census, const char *type);
/* Neither young nor frozen. */
int64_t census_row_old(const struct census_row *row);
/* A row without a type or holders. */
struct census_row census_total(const struct census *census);

/* Fills in the changes, and adds a row for each type that has gone. */
void census_compare(struct census *later, const struct census *earlier,
		    int64_t ns_between);
/* Puts the most bytes first, or after a comparison the most growth. */
void census_rank(struct census *census);
void census_free(struct census *census);
