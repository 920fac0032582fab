/* Writes whole lines to one file, pipe or terminal, and waits out a full disk.
 * Its functions block, so only a stream's own thread calls them. */
#pragma once

#include <stdatomic.h>

#include "output/io/stream.h"

/* An output that takes nothing for this long has stalled. */
#define STALLED_AFTER (3 * SECOND)

struct writer {
	struct stream_target target;
	bool regular;
	bool terminal;
	bool appends; /* Then other tracers may be writing to the same file. */
	bool header_written;

	/* Other threads may use these. */
	atomic_bool closing; /* Set it to end the wait for space or a lock. */
	atomic_bool disk_is_full;
	atomic_int fatal_errno;	       /* Why nothing more is written, or 0. */
	atomic_int_fast64_t progress;  /* Bytes written. */
	atomic_int_fast64_t discarded; /* Lines that a fatal error cost. */
};

void writer_init(struct writer *writer, const struct stream_target *target);
/* Takes the sudo user's identity, and writes the header if the file is new. */
void writer_begin(struct writer *writer);
/* Takes whole lines. Returns once they are written, or after a fatal error. */
void writer_write(struct writer *writer, const char *bytes, size_t length);
/* Goes on in the file that now has the target's path. If that is new, the
 * introduction follows its header. */
void writer_reopen(struct writer *writer, int keep, const char *introduction,
		   size_t length);
