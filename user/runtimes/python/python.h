/* What the files of the CPython locator share. */
#pragma once

#include "runtimes/runtime.h"

#include "python.abi.h"

struct python_build {
	int minor;    /* 0 if the version is not known. */
	int micro;    /* -1 if it is not known. */
	uint32_t hex; /* As in sys.hexversion; 0 before 3.11. */
	bool free_threaded;
	uint64_t debug_offsets; /* The address of that table, from 3.13. */
};

struct python_build python_identify(struct binary *binary);
void python_describe(const struct python_build *build, char *text, size_t size);
int python_find_layout(struct binary *binary, const struct python_build *build,
		       struct python_layout *layout, struct problem *problem);

/* advice.c */
void python_advise(const struct process *process, advice_list *list);
