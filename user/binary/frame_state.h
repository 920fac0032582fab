/* What is on the stack at the first address of an unwind record. libdw works it
 * out from the record and from the common entry that it shares with others. */
#pragma once

#include "binary/binary.h"

enum frame_state {
	FRAME_EMPTY = 1, /* As a call leaves it. */
	FRAME_SET_UP,	 /* So no call leads here: the code is a fragment. */
	FRAME_UNKNOWN,	 /* The record cannot be interpreted. */
};

/* For one of binary->functions. Each is worked out when it is first asked for.
 */
enum frame_state frame_at_start(struct binary *binary,
				const struct function *function);
/* Takes NULL too. */
void frame_states_free(struct frame_states *states);
