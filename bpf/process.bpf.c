/* Processes: their forks, execs and exits, and lists of them and their
 * files. */
#include "bpf/arch/arch.bpf.h"
#include "bpf/own_count.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 512 * 1024);
} lifecycle SEC(".maps");

/* A command line does not fit on the stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct lifecycle_record);
} scratch SEC(".maps");

#define LIFECYCLE_HEAD __builtin_offsetof(struct lifecycle_record, command)

/* The head of a lifecycle_record, for those without a command. */
struct lifecycle_head {
	char bytes[LIFECYCLE_HEAD] __attribute__((aligned(8)));
};

static __always_inline void announce(struct lifecycle_record *record,
				     __u64 size)
{
	record->header.length = size;
	record->time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&lifecycle, record, size, 0))
		COUNT_STAT(lost_lifecycle);
}

/* Linux 6.1 keeps an array here, but no probe is inherited on that kernel. */
static __always_inline bool has_perf_events(const struct task_struct *task)
{
	return bpf_core_field_exists(task->perf_event_ctxp) &&
	       BPF_CORE_READ(task, perf_event_ctxp, nr_events) > 0;
}

static __always_inline void announce_fork(const struct task_struct *parent_task,
					  const struct process_key *parent,
					  const struct task_struct *task,
					  const struct process_key *child)
{
	struct lifecycle_head head = {};
	struct lifecycle_record *record = (void *)&head;
	struct count_location *location =
		count_location_of(parent_task, parent);

	record->header.kind = RECORD_FORK;
	record->process = *child;
	record->parent = *parent;
	record->uid = task->real_cred->uid.val;
	record->has_perf_events = has_perf_events(task);
	record->is_vfork = task->mm == parent_task->mm;
	if (location && !location->words.are_shared && !record->is_vfork) {
		record->count = take_count(location);
		pass_count_location(location, task, child);
	}
	announce(record, sizeof(head));
}

/* The threads that have been reaped, this one, and the first, which stays until
 * the end. Any other that is exiting at the same moment is missed. */
static __always_inline __u64 process_cpu_ns(const struct task_struct *task)
{
	__u64 ns = task->signal->sum_sched_runtime + task->se.sum_exec_runtime;

	return task->pid == task->tgid ?
		       ns :
		       ns + task->group_leader->se.sum_exec_runtime;
}

static __always_inline struct count_taken take_last_count(
	const struct count_location *location)
{
	struct instance_key key = { 0 };
	struct instance_state *instance;

	if (location) {
		key.process = location->process;
		key.runtime = location->runtime;
		instance = bpf_map_lookup_elem(&instances, &key);
		if (instance)
			copy_count_words(location, key.runtime,
					 &instance->sampled);
	}
	return take_count(location);
}

/* Before Linux 6.16 the process has lost its memory by now. */
static __always_inline void announce_exit(const struct task_struct *task,
					  const struct process_key *process)
{
	struct lifecycle_head head = {};
	struct lifecycle_record *record = (void *)&head;

	record->header.kind = RECORD_EXIT;
	record->process = *process;
	record->uid = task->real_cred->uid.val;
	record->cpu_ns = process_cpu_ns(task);
	record->wait_status = task->exit_code;
	record->was_oom_killed = BPF_CORE_READ(task, signal, oom_mm) != NULL;
	if (task->mm)
		record->count =
			take_last_count(count_location_of(task, process));
	announce(record, sizeof(head));
}

/* The head of a pause_record, for one without counters. */
struct pause_head {
	char bytes[RECORD_BYTES(0)] __attribute__((aligned(8)));
};

VERIFIED_ONCE int report_unfinished(const struct thread *thread,
				    const struct span *span)
{
	const struct control *settings = only_entry(&control);
	struct pause_head head = {};
	struct pause_record *record = (void *)&head;
	struct instance_state *instance;
	struct instance_key key;

	if (!thread || !span || !span->tag || !settings || settings->stopped)
		return 0;
	key = (struct instance_key){ thread->process, SPAN_RUNTIME(span->tag),
				     0 };
	instance = bpf_map_lookup_elem(&instances, &key);
	if (!instance)
		return 0;
	record->header.kind = RECORD_UNFINISHED;
	record->process = key.process;
	record->runtime = key.runtime;
	record->tid = thread->tid;
	record->plan = span->plan;
	record->generation = span->generation;
	record->start = span->start;
	record->pause_ns = (__s64)(bpf_ktime_get_ns() - span->start);
	/* If the ring is full, the daemon finds the pause in open_since. */
	if (send_record(settings, instance, &record->header, sizeof(head)) &&
	    instance->open_tid == thread->tid)
		instance->open_since = 0;
	return 0;
}

/* The thread is leaving its program for good, perhaps inside a pause. */
static __always_inline void abandon_open_spans(struct task_struct *task)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	if (!thread)
		return;
	UNROLLED
	for (int i = 0; i < SPAN_SLOTS; i++) {
		report_unfinished(thread, &thread->spans[i]);
		thread->spans[i].tag = 0;
	}
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
	const struct task_struct *parent_task = (void *)arguments[0];
	const struct task_struct *task = (void *)arguments[1];
	const struct control *settings = only_entry(&control);
	struct process_key parent, child;

	if (!settings || task->pid != task->tgid)
		return 0;
	parent = process_of(parent_task, settings);
	child = process_of(task, settings);
	if (!settings->whole_host) {
		struct selection inherited = { child.start, true, false };

		if (!is_selected(&parent, settings))
			return 0;
		if (bpf_map_update_elem(&selections, &child.pid, &inherited,
					BPF_ANY))
			COUNT_STAT(untracked_hits);
	}
	if (child.pid)
		announce_fork(parent_task, &parent, task, &child);
	return 0;
}

/* The command is taken here because a short process may be gone before the
 * daemon can ask /proc. */
SEC("tp_btf/sched_process_exec")
int on_exec(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct control *settings = only_entry(&control);
	struct lifecycle_record *record = only_entry(&scratch);
	__u64 length = task->mm->arg_end - task->mm->arg_start;

	if (!settings || !record)
		return 0;
	abandon_open_spans(task);
	record->process = process_of(task, settings);
	if (!is_selected(&record->process, settings))
		return 0;
	if (length > MAX_COMMAND)
		length = MAX_COMMAND;
	if (bpf_probe_read_user(record->command, length,
				(void *)task->mm->arg_start))
		length = 0;
	record->header.kind = RECORD_EXEC;
	record->uid = task->real_cred->uid.val;
	record->cpu_ns = process_cpu_ns(task);
	record->command_length = length;
	announce(record, LIFECYCLE_HEAD + length);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct control *settings = only_entry(&control);
	struct process_key process;

	if (!settings)
		return 0;
	abandon_open_spans(task);
	if (task->signal->live.counter)
		return 0;
	process = process_of(task, settings);
	if (!is_selected(&process, settings))
		return 0;
	bpf_map_delete_elem(&selections, &process.pid);
	announce_exit(task, &process);
	return 0;
}

static __always_inline __u64 resident_pages(const struct mm_struct *mm)
{
	const struct mm_struct___old *old = (const void *)mm;
	__s64 pages;

	/* File, anonymous and shared memory; the third counter is swap. Asking
	 * whether the old type exists would search the modules' BTF too, and
	 * that takes CAP_SYS_ADMIN. 6.1's verifier cannot follow a direct
	 * access. */
	if (bpf_core_field_exists(old->rss_stat.count))
		pages = BPF_CORE_READ(old, rss_stat.count[0].counter) +
			BPF_CORE_READ(old, rss_stat.count[1].counter) +
			BPF_CORE_READ(old, rss_stat.count[3].counter);
	else
		pages = mm->rss_stat[0].count + mm->rss_stat[1].count +
			mm->rss_stat[3].count;
	return pages > 0 ? pages : 0;
}

static __always_inline bool is_running_a_program(const struct task_struct *task)
{
	return task->mm && !(task->flags & PF_EXITING);
}

/* Takes no lock that a target can hold, unlike most of /proc. */
SEC("iter/task")
int list_tasks(struct bpf_iter__task *item)
{
	const struct task_struct *task = item->task;
	struct control *settings = only_entry(&control);
	struct task_record record = {};

	if (!task || !settings || !is_running_a_program(task))
		return 0;
	if (task->pid != task->tgid && is_running_a_program(task->group_leader))
		return 0;
	/* It is the tracer that reads the list. */
	settings->pid_level = bpf_get_current_task_btf()->thread_pid->level;
	record.process = process_of(task, settings);
	record.tid = task->pid == task->tgid ? record.process.pid :
					       visible_id(task, settings);
	record.parent = visible_id(task->real_parent->group_leader, settings);
	record.uid = task->real_cred->uid.val;
	record.resident_pages = resident_pages(task->mm);
	record.code_pages = task->mm->exec_vm;
	record.cgroup = task->cgroups->dfl_cgrp->kn->id;
	bpf_seq_write(item->meta->seq, &record, sizeof(record));
	return 0;
}

/* For an iterator over one thread. It fills in only four fields. */
SEC("iter/task")
int describe_thread(struct bpf_iter__task *item)
{
	const struct task_struct *task = item->task;
	const struct control *settings = only_entry(&control);
	struct task_record record = {};

	if (!task || !settings || !is_running_a_program(task))
		return 0;
	record.process = process_of(task, settings);
	record.thread_pointer = thread_pointer_of(task);
	record.is_fork = task->group_leader->flags & PF_FORKNOEXEC;
	record.system_call = task->ptrace ? -1 : system_call_of(task);
	bpf_seq_write(item->meta->seq, &record, sizeof(record));
	return 0;
}

/* Only equality matters, so this need not be in any unit. */
static __always_inline __u64 change_time_of(const struct inode *inode)
{
	const struct inode___old *old = (const void *)inode;

	if (bpf_core_field_exists(old->i_ctime))
		return BPF_CORE_READ(old, i_ctime.tv_sec) << 32 |
		       BPF_CORE_READ(old, i_ctime.tv_nsec);
	if (bpf_core_field_exists(old->__i_ctime))
		return BPF_CORE_READ(old, __i_ctime.tv_sec) << 32 |
		       BPF_CORE_READ(old, __i_ctime.tv_nsec);
	return BPF_CORE_READ(inode, i_ctime_sec) << 32 |
	       (BPF_CORE_READ(inode, i_ctime_nsec) & ~I_CTIME_QUERIED);
}

static __always_inline void describe_file(const struct file *file,
					  struct mapping_record *record)
{
	const struct inode *inode = file->f_inode;

	record->file.inode = (__u64)inode;
	record->file.number = inode->i_ino;
	record->file.device = inode->i_sb->s_dev;
	record->file.generation = inode->i_generation;
	record->mount = (__u64)file->f_path.mnt;
	record->size = inode->i_size;
	record->changed = change_time_of(inode);
	record->writers = inode->i_writecount.counter;
}

/* Under overlayfs a mapping has the layer's inode, and the program has the
 * overlay's, which repeats the size and the low bits of the number. */
static __always_inline bool is_of_program(const struct vm_area_struct *area,
					  const struct task_struct *task)
{
	const struct inode *mapped = BPF_CORE_READ(area, vm_file, f_inode);
	const struct inode *program =
		BPF_CORE_READ(task, mm, exe_file, f_inode);

	return mapped &&
	       (__u32)BPF_CORE_READ(mapped, i_ino) ==
		       (__u32)BPF_CORE_READ(program, i_ino) &&
	       BPF_CORE_READ(mapped, i_size) == BPF_CORE_READ(program, i_size);
}

/* Lists the mappings of code, of the start of a file, and of the program. A
 * process that has moved or unpacked its code still has one of the latter. */
SEC("iter/task_vma")
int list_mappings(struct bpf_iter__task_vma *item)
{
	const struct task_struct *task = item->task;
	const struct vm_area_struct *area = item->vma;
	const struct control *settings = only_entry(&control);
	struct mapping_record record = {};

	if (!task || !area || !settings)
		return 0;
	record.executable = (area->vm_flags & VM_EXEC) != 0;
	record.is_of_program = is_of_program(area, task);
	if (!record.executable && !record.is_of_program &&
	    (!area->vm_file || area->vm_pgoff))
		return 0;
	if (area->vm_file)
		describe_file(area->vm_file, &record);
	if (area->vm_flags & VM_SHARED)
		record.changed = 0;
	record.process = process_of(task, settings);
	record.start = area->vm_start;
	record.end = area->vm_end;
	record.page_offset = area->vm_pgoff;
	bpf_seq_write(item->meta->seq, &record, sizeof(record));
	return 0;
}
