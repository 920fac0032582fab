/* Records, map values and settings that the BPF programs share with user/. */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#define MAX_PLANS 1024	    /* Files with probes, at one time. */
#define MAX_INSTANCES 65536 /* Traced processes, at one time. */
#define MAX_GENERATIONS 8
#define NO_GENERATION (MAX_GENERATIONS - 1)
#define MAX_COUNTERS 24
#define MAX_COMMAND 4096
#define LAYOUT_WORDS 32
#define STATE_WORDS 25
#define NOT_KNOWN (-1)

/* PIDs are reused, so a process is identified by its start time too. */
struct process_key {
	__u32 pid;   /* In the tracer's PID namespace; 0 if outside it. */
	__u32 exec;  /* Rises at each exec. */
	__u64 start; /* On CLOCK_BOOTTIME. */
};

/* An instance is one runtime in one process, from one exec to the next. */
struct instance_key {
	struct process_key process;
	__u32 runtime;
	__u32 zero;
};

/* The daemon writes these while the programs run. */
struct control {
	__u32 pid_namespace; /* Its inode number. */
	__u32 pid_level; /* Its depth. The first list of tasks fills this in. */
	__u32 whole_host;
	__u32 wakeup_bytes; /* A quarter of the ring. */
	__u32 deep;
	__u32 stacks;
	__u32 code_epoch; /* When it rises, all codes are sent anew. */
	__u32 stopped;
	__u32 tick_ns; /* From one scheduler tick to the next. */
	__u32 epoch;   /* Rises each time the daemon reads overflow totals. */
	__u64 tick_function; /* The first sample fills this in. */
};

/* What the programs count about themselves, per CPU. */
struct probe_stats {
	__u64 hits;
	__u64 unselected_hits;
	__u64 untracked_hits; /* There was no room for the process or thread. */
	__u64 lost_lifecycle;
};

/* Whether a process is traced. A child inherits `selected`. */
struct selection {
	__u64 start;
	__u32 selected;
	__u32 over_limit;
};

struct loaded_plan {
	__u32 live; /* Set only while all of the plan's probes are in place. */
	__u32 runtime;
	__u64 layout[LAYOUT_WORDS]; /* The runtime's own structure. */
};

enum argument_kind {
	ARGUMENT_NONE,
	ARGUMENT_REGISTER, /* The register's value plus the offset. */
	ARGUMENT_MEMORY,   /* The word at that address. */
	ARGUMENT_CONSTANT,
};

/* A link for one process stays in place when that process calls exec. Its
 * cookies therefore hold the process's exec count, and a handler ignores a hit
 * whose count differs. Otherwise old and new links would both report it. */
#define EXEC_TAG(exec) (1 + (__u32)(exec) % 63)

/* What a probe knows about its site. */
union cookie {
	struct {
		__s32 offset;
		__u16 plan : 10;
		/* Not 0 in a link for one process: see EXEC_TAG. */
		__u16 exec_tag : 6;
		__u8 role;
		__u8 reg : 6; /* The DWARF number. */
		__u8 kind : 2;
	};
	__u64 bits;
};

/* A trace event has one cookie for all of its sites. That cookie has this role,
 * and the event's number as its offset. The site's own cookie is then looked up
 * by the part of its address that is the same in every process. */
#define ROLE_OF_TRACE_EVENT 255
#define PAGE_OFFSET(address) ((address)&0xfff)
#define SITE_KEY(event, address) ((__u64)(event) << 32 | PAGE_OFFSET(address))

/* When a trace event takes over from a link, the link stays for at least this
 * long. See is_repeat(). */
#define ROUTES_OVERLAP_NS 5000000

enum record_kind {
	/* In the ring of pauses, each a pause_record. */
	RECORD_PAUSE = 1,
	RECORD_UNFINISHED, /* Its thread left the program in mid-pause. */
	RECORD_CODE,	   /* A code_piece, in the same ring. */
	RECORD_GARBAGE,	   /* A garbage_record, in the same ring. */
	/* These two are pause_records too, from samples: see tick.bpf.h. */
	RECORD_PAUSE_SO_FAR,
	RECORD_PAUSE_IS_OVER,
	/* In the lifecycle ring, each a lifecycle_record. */
	RECORD_FORK,
	RECORD_EXEC,
	RECORD_EXIT,
	PART_STACK, /* A stack_part, in a pause_record. */
};

/* Starts every record in a ring, and every part of a record. A reader skips a
 * kind that it has no use for. */
struct record_header {
	__u32 length; /* In bytes, with this header. */
	__u32 kind;
};

/* A runtime has a program for its probes, and may have one for samples, with a
 * map of its own. */
#define PROBE_PROGRAM "probe"
#define TICK_PROGRAM "on_tick"
#define TICK_MAP "watches"
/* One that can tell where a pause was set off has a twin of each, whose name
 * ends like this. --stacks and --garbage load that instead, with the maps whose
 * names start like this. */
#define WITH_STACKS "_with_stacks"
#define STACKS_MAPS "stack_"
/* This check comes after any runtime's own. */
#define CHECK_ROOM_FOR_STACKS 31

/* A runtime collects while the masked 32 bits at `address` equal `value`. */
struct gc_flag {
	__u64 address;
	__u32 mask;
	__u32 value;
};

/* Only the first `counter_count` counters are sent. Optional parts follow them,
 * each with a header of its own, up to the record's length. */
struct pause_record {
	struct record_header header;
	struct process_key process;
	__u64 start; /* On CLOCK_MONOTONIC. */
	__s64 pause_ns;
	union {
		struct {
			__s64 cpu_ns;
			__s64 collection;
			__s64 examined;
			__s64 collected;
			__s64 uncollectable;
			__s64 heap_bytes;
		};
		/* From samples. The pause then runs from the first sample to
		 * the last. */
		struct {
			__u64 mark; /* The same for all threads that see this
				       pause. */
			struct gc_flag flag;
		} sighted;
	};
	__u32 tid;
	__u32 known_counters; /* A bit for each. */
	__u16 plan;
	__u8 runtime;
	__u8 counter_count;
	__u8 collections;
	__u8 generation; /* These three index the runtime's names. */
	__u8 phase;
	__u8 cause;
	__s64 counters[MAX_COUNTERS];
};

#define RECORD_BYTES(counter_count)                          \
	(__builtin_offsetof(struct pause_record, counters) + \
	 (counter_count) * sizeof(__s64))

#define MAX_STACK_DEPTH 256

struct stack_frame {
	__u64 code; /* The id of its code_pieces; in Go, a return address. */
	__s64 position;
};

/* The innermost frame comes first. Only `depth` of them are sent. */
struct stack_part {
	struct record_header header;
	__u32 depth;
	__u32 is_cut; /* It has further frames. */
	struct stack_frame frames[MAX_STACK_DEPTH];
};

#define MAX_NAME_BYTES 4096
#define MAX_TYPE_NAME_BYTES 200
#define MAX_CODE_PART_BYTES (256 << 10)
#define PIECE_BYTES 2048

enum code_part {
	CODE_FILE,
	CODE_FUNCTION,
	CODE_LINES,
	CODE_EXTRA, /* As each runtime needs it. */
	CODE_PARTS
};

/* How to read a code's parts. Each runtime uses what it needs. */
struct code_facts {
	__s32 first_line;
	__u8 file_width; /* The bytes in a character. */
	__u8 function_width;
	__u8 line_format;
	__u8 lines_are_cut;
};

/* The common start of a code_piece and a garbage_record. */
struct instance_record {
	struct record_header header;
	struct instance_key key;
	__u64 plan;
	__u64 pause_start;
};

/* Some bytes of one part of a code's description. */
struct code_piece {
	struct instance_record head;
	__u64 id;
	__u64 address; /* Of the part, in the process. */
	struct code_facts facts;
	__u32 part;
	__u32 part_bytes;
	__u64 offset;
	__u8 bytes[PIECE_BYTES];
};

/* The record is kept in task storage, of which a probe gets under 8 KiB. */
#define MAX_GARBAGE_SAMPLE 900

/* Some of one collection's garbage. Each type is the id of a code, whose file
 * is the type's name. */
struct garbage_record {
	struct instance_record head;
	__s64 collected;
	__u32 sampled;
	__u32 is_whole;
	__u64 types[MAX_GARBAGE_SAMPLE];
};

#define LONGEST_BITS 44 /* Nearly five hours. */
#define LONGEST_NS(tagged) ((tagged) & ((1ULL << LONGEST_BITS) - 1))

/* Totals of the pauses of one generation that the ring had no room for. */
struct overflow_totals {
	/* Handlers raise this last and the daemon reads it first, so a pause
	 * that the daemon counts is already in the totals below. */
	__u64 pauses;
	__u64 collections;
	__u64 total_ns;
	/* The longest pause of an epoch, with the epoch in its upper bits. The
	 * daemon cannot reset a maximum without a race, so even epochs use one
	 * entry and odd epochs the other. */
	__u64 longest[2];
};

#define MAX_COUNT_WORDS 20

/* What an instance's samples add up to. */
struct sampled_totals {
	__u64 samples;
	__u64 gc_samples;
	__u64 paused_ns[MAX_GENERATIONS];
	__u64 last_in_pause; /* When a sample last found all threads paused. */
	/* The values of its count_words, at the last full sample or its exit.
	 * Each is 1 more than was read, so that 0 means none. */
	__u64 words[MAX_COUNT_WORDS];
};

#define WATCH_WORDS 4

/* Samples that only look at a flag: see tick.bpf.h. */
struct quick_looks {
	__u64 timer; /* One CPU's tick, or 0 if the next sample must be full. */
	__u64 count; /* Since the last full sample. */
	struct gc_flag flag;
};

/* What the samples of an instance need to know of its process. */
struct watch {
	struct instance_key key;
	struct quick_looks quick; /* BPF's own. */
	__u32 plan;
	__u64 load_bias;
	__u64 code_start; /* The runtime's own code. */
	__u64 code_bytes;
	__u64 own[WATCH_WORDS]; /* The runtime's own structure. */
};

/* What the handlers keep for one instance, and the daemon reads. */
struct instance_state {
	__u64 submitted; /* Records that the ring took. */
	__u64 hits;
	__u64 last_collection; /* The latest from next_collection(). */
	/* The collections seen, whether or not the ring had room for them. Some
	 * runtimes' own counts cover only the process's first thread. */
	__u64 first_thread_collections;
	__u64 other_collections;
	__u64 first_hit;  /* On CLOCK_MONOTONIC. */
	__u64 open_since; /* The start of a pause in progress, or 0. */
	__u32 open_tid;
	__u32 failed_checks; /* A bit for each of the runtime's checks. */
	__u16 plan;
	__u8 open_generation;
	__u64 own[STATE_WORDS]; /* The runtime's own structure. */
	struct overflow_totals overflows[MAX_GENERATIONS];
	struct sampled_totals sampled;
};

#define MAX_SAMPLED_RANGES 128 /* A power of two. */
#define MAX_SAMPLED_PARTS 8

/* A function that does one part of GC's work, itself or by what it calls. */
struct code_range {
	__u64 start;
	__u32 size;
	__u32 part;
};

/* A sample counts for the lowest part that has a function on its stack. */
struct sample_counts {
	__u64 parts[MAX_SAMPLED_PARTS];
	__u64 others;
};

struct sampled_process {
	struct sample_counts counts;
	/* By address. Those that are not in use start at the highest. */
	struct code_range ranges[MAX_SAMPLED_RANGES];
};

enum word_kind {
	WORD_ADDS,
	/* Only the greater of it and the word before it counts. */
	WORD_IS_ALTERNATIVE,
	/* These two are only for sampling, and leave the total as it is. The
	 * first counts some of the collections of the word before it. */
	WORD_IS_PART,
	WORD_IS_TIME, /* Nanoseconds paused. */
};

/* A number in a process's memory. */
struct count_word {
	__u64 address;
	__u32 is_wide; /* It has 8 bytes, not 4. */
	__u16 kind;
	__u16 generation;
};

/* The words that add up to a runtime's own count of collections. */
struct count_words {
	__u32 count;
	/* A fork would see its parent's count rise in them. */
	__u32 are_shared;
	struct count_word items[MAX_COUNT_WORDS];
};

/* A process has one of these, for one of its runtimes. */
struct count_location {
	struct process_key process;
	__u32 runtime;
	struct count_words words;
};

/* A runtime's own count, as it stood at a fork or an exit. */
struct count_taken {
	__s64 collections;
	__u32 runtime;
	__u32 is_known;
};

/* Only an exec carries a command, and only as much as there is. */
struct lifecycle_record {
	struct record_header header;
	struct process_key process;
	__u64 time; /* On CLOCK_MONOTONIC. */
	struct count_taken count;
	struct process_key parent; /* For a fork. */
	__u64 cpu_ns;	   /* The process's so far, at an exec or an exit. */
	__s32 wait_status; /* These two are for an exit. */
	__u32 was_oom_killed;
	__u32 uid;
	__u16 command_length;
	__u8 has_perf_events; /* A fork has inherited some from its parent. */
	__u8 is_vfork;
	char command[MAX_COMMAND];
};

/* One live thread per process, or more if its first thread has exited. */
struct task_record {
	struct process_key process;
	__u64 resident_pages;
	__u64 code_pages;
	__u64 cgroup;
	__u64 thread_pointer; /* The base of its thread-local storage. */
	__u64 is_fork;	      /* The process has made no exec since. */
	__u32 tid;
	__u32 parent;
	__u32 uid;
	__s32 system_call; /* The one that it is in, or made last. -1 under
			      ptrace. */
};

/* The file that uprobes act on. Under overlayfs stat() names another. */
struct file_key {
	__u64 inode; /* Its address: btrfs repeats numbers within a device. */
	__u64 number;
	__u32 device;
	__u32 generation;
};

/* For memory that is no file's, all that describes the file is zero. */
struct mapping_record {
	struct process_key process;
	struct file_key file;
	__u64 mount; /* Its address. */
	__u64 size;  /* Of the file. */
	/* The file's ctime. 0 in a shared mapping, where a JIT moves it. */
	__u64 changed;
	__u64 start;
	__u64 end;
	__u64 page_offset; /* In the file. */
	__s32 writers;
	__u16 executable;
	__u16 is_of_program; /* The file that the process gave to exec. */
};
