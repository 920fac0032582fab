/* What the handlers in probes.bpf.c share with user/runtimes/jvm/. */
#pragma once

#include "bpf/abi.h"

#define JVM_CAUSES 48
#define JVM_OPERATION_TYPES 128

enum jvm_role {
	JVM_BEGIN,
	JVM_END,
	JVM_OPERATION,
	JVM_COLLECTOR,
	JVM_HEAP_SUMMARY,
	JVM_G1_PAUSE_TYPE,
	JVM_MANAGER_END,
	/* These stand in for the last in a library without symbols. */
	JVM_POOL_BEGIN,
	JVM_POOL_END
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
	JVM_CHECK_MANAGER
};

/* The operations that collect: the name, what it is, and its generation where
 * no memory manager tells that. A phase's number is its place, from 1. */
#define JVM_OPERATIONS(X)                                 \
	X(GenCollectForAllocation, COLLECTS, NONE)        \
	X(GenCollectFull, COLLECTS, NONE)                 \
	X(SerialCollectForAllocation, COLLECTS, NONE)     \
	X(SerialGCCollect, COLLECTS, NONE)                \
	X(ParallelGCFailedAllocation, COLLECTS, NONE)     \
	X(ParallelGCSystemGC, COLLECTS, NONE)             \
	X(ParallelCollectForAllocation, COLLECTS, NONE)   \
	X(ParallelGCCollect, COLLECTS, NONE)              \
	X(CollectForMetadataAllocation, COLLECTS, NONE)   \
	X(CollectForCodeCacheAllocation, COLLECTS, NONE)  \
	X(G1CollectForAllocation, COLLECTS, NONE)         \
	X(G1CollectFull, COLLECTS, NONE)                  \
	X(G1TryInitiateConcMark, COLLECTS, NONE)          \
	X(G1Concurrent, CONTINUES, OLD)                   \
	X(G1PauseRemark, CONTINUES, OLD)                  \
	X(G1PauseCleanup, CONTINUES, OLD)                 \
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
 * Java's GarbageCollectorMXBeans. */
#define JVM_MANAGERS(X)                        \
	X(JVM_SERIAL_YOUNG, "Copy")            \
	X(JVM_SERIAL_FULL, "MarkSweepCompact") \
	X(JVM_PARALLEL_YOUNG, "PS Scavenge")   \
	X(JVM_PARALLEL_FULL, "PS MarkSweep")   \
	X(JVM_G1_YOUNG, "G1 Young Generation") \
	X(JVM_G1_FULL, "G1 Old Generation")
#define JVM_MANAGER_NUMBER(number, name) number,
enum jvm_manager {
	JVM_MANAGERS(JVM_MANAGER_NUMBER) JVM_OTHER_MANAGER
};

/* All 0 in a library without symbols. The addresses are the file's.
 *
 * A handler cannot read a page that the target has not touched lately, and only
 * a build with USDT probes touches the names. So they are looked up before. */
struct jvm_layout {
	unsigned long long operation_type; /* Of the current safepoint. */
	unsigned long long begin_time;
	unsigned long long sync_time;
	unsigned long long manager_names[JVM_OTHER_MANAGER];
	/* For each of this build's numbers, that of its name, or 0. */
	unsigned char phases[JVM_OPERATION_TYPES];
	unsigned char causes[JVM_CAUSES];
};
