/* Pieces the long pauses of a sampled instance together, from the records that
 * its threads send while they last: see bpf/tick.bpf.h. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "bpf/abi.h"

/* A copy of the first record, with its stack. Its times span all samples. */
typedef VECTOR(struct pause_record *) long_pause_list;

/* Takes a RECORD_PAUSE_SO_FAR. */
void long_pauses_add(long_pause_list *list, const struct pause_record *record);
/* Removes and returns the one with that mark, or NULL. Free it. */
struct pause_record *long_pauses_take(long_pause_list *list, uint64_t mark);
/* Turns it into a record such as probes send, of that kind. On average, a pause
 * begins half a tick before its first sample and ends half a tick after its
 * last. */
void long_pause_complete(struct pause_record *pause, enum record_kind kind,
			 int64_t tick_ns);
