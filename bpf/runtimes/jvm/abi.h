/* What the handlers in probes.bpf.c share with user/runtimes/jvm/. */
#pragma once

#include "bpf/abi.h"

#define JVM_CAUSES 48
#define JVM_OPERATION_TYPES 128

enum jvm_role {
	JVM_BEGIN,
	JVM_END,
	JVM_OPERATION,
	/* These three serve 8 to 11. The first one's argument is its phase. */
	JVM_KNOWN_OPERATION,
	JVM_THREADS_STOPPED,
	JVM_CYCLE_START,
	JVM_COLLECTOR,
	JVM_HEAP_SUMMARY,
	JVM_G1_PAUSE_TYPE,
	JVM_MANAGER_END,
	/* These two replace JVM_MANAGER_END in a library without symbols. */
	JVM_POOL_BEGIN,
	JVM_POOL_END,
	/* These are hit by the program's own threads. */
	JVM_STALL_BEGIN,
	JVM_STALL_END,
	JVM_OUT_OF_MEMORY
};
enum jvm_generation {
	JVM_YOUNG,
	JVM_MIXED,
	JVM_OLD,
	JVM_FULL,
	JVM_CYCLE,
	JVM_DEGENERATED
};
enum jvm_counter {
	JVM_SYNC_NS,
	JVM_COUNTERS
};
enum jvm_check {
	JVM_CHECK_OPERATION,
	JVM_CHECK_MANAGER,
	JVM_CHECK_HEAP
};

/* The operations that collect: the name, what it is, and its generation where
 * no memory manager tells that. A phase's number is its place, from 1. */
#define JVM_OPERATIONS(X)                                 \
	X(GenCollectForAllocation, COLLECTS, NONE)        \
	X(GenCollectFull, COLLECTS, NONE)                 \
	X(GenCollectFullConcurrent, COLLECTS, NONE)       \
	X(SerialCollectForAllocation, COLLECTS, NONE)     \
	X(SerialGCCollect, COLLECTS, NONE)                \
	X(ParallelGCFailedAllocation, COLLECTS, NONE)     \
	X(ParallelGCSystemGC, COLLECTS, NONE)             \
	X(ParallelCollectForAllocation, COLLECTS, NONE)   \
	X(ParallelGCCollect, COLLECTS, NONE)              \
	X(CollectForMetadataAllocation, COLLECTS, NONE)   \
	X(CollectForCodeCacheAllocation, COLLECTS, NONE)  \
	X(CMS_Initial_Mark, CONTINUES, OLD)               \
	X(CMS_Final_Remark, CONTINUES, OLD)               \
	X(G1IncCollectionPause, COLLECTS, NONE)           \
	X(G1CollectForAllocation, COLLECTS, NONE)         \
	X(G1CollectFull, COLLECTS, NONE)                  \
	X(G1TryInitiateConcMark, COLLECTS, NONE)          \
	X(CGC_Operation, CONTINUES, OLD)                  \
	X(G1Concurrent, CONTINUES, OLD)                   \
	X(G1PauseRemark, CONTINUES, OLD)                  \
	X(G1PauseCleanup, CONTINUES, OLD)                 \
	X(ZOperation, CONTINUES, CYCLE)                   \
	X(ZMarkStart, STARTS, CYCLE)                      \
	X(ZMarkEnd, CONTINUES, CYCLE)                     \
	X(ZRelocateStart, CONTINUES, CYCLE)               \
	X(XMarkStart, STARTS, CYCLE)                      \
	X(XMarkEnd, CONTINUES, CYCLE)                     \
	X(XRelocateStart, CONTINUES, CYCLE)               \
	X(ZMarkStartYoung, STARTS, YOUNG)                 \
	X(ZMarkEndYoung, CONTINUES, YOUNG)                \
	X(ZRelocateStartYoung, CONTINUES, YOUNG)          \
	X(ZMarkStartYoungAndOld, STARTS, OLD)             \
	X(ZMarkEndOld, CONTINUES, OLD)                    \
	X(ZRelocateStartOld, CONTINUES, OLD)              \
	X(ShenandoahInitMark, STARTS, CYCLE)              \
	X(ShenandoahFinalMarkStartEvac, CONTINUES, CYCLE) \
	X(ShenandoahInitUpdateRefs, CONTINUES, CYCLE)     \
	X(ShenandoahFinalUpdateRefs, CONTINUES, CYCLE)    \
	X(ShenandoahFinalRoots, CONTINUES, CYCLE)         \
	X(ShenandoahDegeneratedGC, STARTS, DEGENERATED)   \
	X(ShenandoahFullGC, STARTS, FULL)                 \
	X(GC_HeapInspection, MAY_COLLECT, NONE)           \
	X(HeapDumper, MAY_COLLECT, NONE)

/* The memory managers of the collectors that stop the world. Each is one of
 * Java's GarbageCollectorMXBeans. After its name comes the start of its class's
 * mangled name in 8. */
#define JVM_MANAGERS(X)                                        \
	X(JVM_SERIAL_YOUNG, "Copy", "17Copy")                  \
	X(JVM_SERIAL_FULL, "MarkSweepCompact", "16MSC")        \
	X(JVM_PARALLEL_YOUNG, "PS Scavenge", "23PSScavenge")   \
	X(JVM_PARALLEL_FULL, "PS MarkSweep", "24PSMarkSweep")  \
	X(JVM_CMS_YOUNG, "ParNew", "19ParNew")                 \
	X(JVM_CMS_FULL, "ConcurrentMarkSweep", "16CMS")        \
	X(JVM_G1_YOUNG, "G1 Young Generation", "23G1YoungGen") \
	X(JVM_G1_FULL, "G1 Old Generation", "21G1OldGen")
#define JVM_MANAGER_NUMBER(number, name, class) number,
enum jvm_manager {
	JVM_MANAGERS(JVM_MANAGER_NUMBER) JVM_OTHER_MANAGER
};

/* All 0 in a library without symbols. The addresses are the file's.
 *
 * A handler cannot read a page that the target has not touched lately, and only
 * a build with USDT probes touches the names. So they are looked up before. */
struct jvm_layout {
	/* Of the current safepoint. These three and `phases` are from 17. */
	unsigned long long operation_type;
	unsigned long long begin_time;
	unsigned long long sync_time;
	/* The word at this offset tells the managers apart. It points to the
	 * name, or before 10 to the virtual table. */
	unsigned int manager_key_offset;
	unsigned int manager_keys[JVM_OTHER_MANAGER];
	/* The messages of an OutOfMemoryError that is about the heap. */
	unsigned int full_heap_messages[2];
	/* The total that threads which have ended had allocated. */
	unsigned int exited_allocated;
	unsigned char mixed_pause_type; /* G1's number for it. */
	/* For each of this build's numbers, that of its name, or 0. */
	unsigned char phases[JVM_OPERATION_TYPES];
	unsigned char causes[JVM_CAUSES];
};

/* CollectedHeap's _total_collections, and the field after it. */
struct jvm_counts {
	__u32 all;
	__u32 full;
};

/* For samples. Both addresses are the process's. */
struct jvm_watch {
	__u64 is_collecting;
	__u64 counts;
	struct jvm_counts first_counts;
	/* A pause's generation, by which of the counts it moves. */
	__u8 if_full;
	__u8 if_counted;
	__u8 if_not_counted;
};

/* What the handlers keep for a process. */
struct jvm_process {
	unsigned long long stalls;
	unsigned long long stall_ns;
	unsigned long long out_of_heap_errors;
	/* In use at the end of the latest concurrent cycle, or 0. */
	unsigned long long heap_after_cycle;
	/* The samples outside any pause, and the counts at the last of them. */
	unsigned long long samples_running;
	struct jvm_counts when_running;
	/* The count of the collection that began the latest pause, and the
	 * counts at that pause's last sample. */
	__u32 first_in_pause;
	struct jvm_counts in_pause;
};
