/* Go. A cycle stops the world twice, on any two threads, and more often if
 * marking turns out not to be done. One stop begins and ends on one thread, and
 * the runtime holds a lock from before the first probe until after the last.
 *
 * A pause lasts as long as the runtime says: the growth of work.pauseNS, its
 * sum for the cycle. The probes' own clock would also count the time for which
 * the thread loses its CPU to those that it wakes. */
#include "bpf/pause.bpf.h"
#include "bpf/runtimes/go/abi.h"

#define FULL 0

struct go_process {
	__s64 ended_cycles;
	__u8 cause; /* 0 in a cycle that began before tracing did. */
};

struct go_thread {
	__s64 sum_at_stop;
};
DEFINE_THREAD_STATE(struct go_thread);

/* Negative if it cannot be read. */
static __always_inline __s64 sum_of_pauses(const struct hit *hit)
{
	__s64 sum;

	return read_target(&sum, sizeof(sum), site_argument(hit)) ? sum : -1;
}

static __always_inline void on_stop(const struct hit *hit, __u8 phase)
{
	THREAD_STATE(hit)->sum_at_stop = sum_of_pauses(hit);
	pause_begin(hit, FULL)->phase = phase;
}

static __always_inline void on_cause(const struct hit *hit)
{
	__u64 kind = site_argument(hit);

	PROCESS_STATE(hit, struct go_process)->cause =
		check(hit, GO_CHECK_CAUSE, kind < GO_EXPLICIT) ? kind + 1 : 0;
}

static __always_inline void take_runtimes_time(const struct hit *hit,
					       struct pause_record *record)
{
	__s64 before = THREAD_STATE(hit)->sum_at_stop;
	__s64 after = sum_of_pauses(hit);
	__u64 now = record->start + record->pause_ns;

	if (!check(hit, GO_CHECK_TIME,
		   before >= 0 && after >= before &&
			   (__u64)(after - before) < now))
		return;
	/* Up to 1.21 its clock starts before the probe. */
	if (after - before > record->pause_ns)
		record->start = now - (after - before);
	record->pause_ns = after - before;
}

static __always_inline void on_resume(const struct hit *hit, bool ends_cycle)
{
	struct go_process *process = PROCESS_STATE(hit, struct go_process);
	struct pause_record *record = pause_end(hit);

	if (!record)
		return;
	take_runtimes_time(hit, record);
	/* Other threads take part in stopping. */
	record->cpu_ns = NOT_KNOWN;
	record->cause = process->cause;
	record->collection = process->ended_cycles + 1;
	record->collections = ends_cycle;
	pause_submit(hit, 0);
	if (ends_cycle) {
		process->ended_cycles++;
		process->cause = 0;
	}
}

SEC("uprobe")
int probe(struct pt_regs *regs)
{
	struct hit hit;

	if (!hit_start(&hit, regs, &own_threads))
		return 0;
	switch (hit.site.role) {
	case GO_SWEEP_STOP:
		on_stop(&hit, GO_SWEEP_TERMINATION);
		break;
	case GO_CAUSE:
		on_cause(&hit);
		break;
	case GO_MARK_STOP:
		on_stop(&hit, GO_MARK_TERMINATION);
		break;
	default:
		on_resume(&hit, hit.site.role == GO_END);
	}
	return 0;
}
