/* A stand-in for GHC's threaded runtime system, as standin_python.c is for
 * CPython. Run, it makes a minor and a major collection. */
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#include "standin.h"

volatile bool verbose, census_is_due;
volatile long state, sync_started, sync_total;
long thread[4];

EXPORT void hs_init_ghc(void)
{
	if (verbose) {
		printf("%s %s", "GHC version", "9.0.2");
		printf("%s %s", "RTS way", "rts_thr");
	}
}

EXPORT long elapsed(void)
{
	return clock();
}

EXPORT void start_sync(long *leader)
{
	leader[1] = elapsed();
}

EXPORT void start_collection(long *leader)
{
	if (verbose)
		printf("%s", (const char *volatile){ "\a" });
	leader[2] = elapsed();
}

EXPORT void end_collection(long capability, long *leader, long live,
			   long copied, long slop, int generation, int threads)
{
	if (verbose)
		printf("%ld %ld %ld %ld %ld %d (Gen: %2d)\n", capability,
		       *leader, live, copied, slop, threads, generation);
}

EXPORT void start_nonmoving_sync(void)
{
	sync_started = elapsed();
}

EXPORT void end_nonmoving_sync(void)
{
	sync_total = elapsed() - sync_started;
	if (verbose)
		printf("# sync %6.3f\n", (double)sync_total);
}

EXPORT void collect(int generation)
{
	start_collection(thread);
	end_collection(0, thread, 10 + generation, 2 + generation, 0,
		       generation, 1);
	state++;
}

EXPORT void request(long *leader, bool major, bool deadlock)
{
	bool census = census_is_due;

	start_sync(leader);
	collect(major || census);
	census_is_due = false;
	state += deadlock;
}

EXPORT void schedule(void)
{
	request(thread, false, false);
	if (verbose)
		request(thread, true, true);
	if (verbose)
		request(thread, true, false);
	state++;
}

EXPORT void leave(void)
{
	request(thread, true, false);
	if (verbose) {
		start_nonmoving_sync();
		end_nonmoving_sync();
	}
	state = 0;
}

int main(void)
{
	hs_init_ghc();
	schedule();
	leave();
	return 0;
}
