/* gctrace's own lack of descriptors or memory. It can fail any call, and must
 * never be taken for a fact about the process that the call was for. */
#pragma once

#include "base/log.h"

bool is_shortage(int error);
/* Says whether the errno is a shortage, and only then sets the problem. */
bool explain_shortage(int error, struct problem *problem);

/* Whether so many more files could be opened. */
bool has_free_descriptors(int count);
/* Probes keep their descriptors. They must leave some for listing processes,
 * serving metrics and reopening files, or gctrace could not tell of the lack.
 */
bool has_descriptors_to_spare(void);
