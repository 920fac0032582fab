/* The flags that bear on GC, as settings. */
#pragma once

#include "model/counters.h"
#include "runtimes/jvm/vm_structs.h"

enum jvm_setting {
	JVM_COLLECTOR_IN_USE,
	JVM_MAX_HEAP,
	JVM_INITIAL_HEAP,
	JVM_MAX_YOUNG,
	JVM_REGION_SIZE,
	JVM_EXPLICIT_DISABLED,
	JVM_EXPLICIT_CONCURRENT,
	JVM_LOOP_SAFEPOINTS,
	JVM_SETTINGS
};

/* Files hold these numbers, so they never change. */
enum jvm_collector {
	COLLECTOR_SERIAL = 1,
	COLLECTOR_PARALLEL,
	COLLECTOR_CMS,
	COLLECTOR_G1,
	COLLECTOR_Z,
	COLLECTOR_SHENANDOAH,
	COLLECTOR_GENERATIONAL_SHENANDOAH,
	COLLECTOR_EPSILON,
};

extern const struct counter_def jvm_settings[JVM_SETTINGS];

/* Fills in a value for each setting: UNKNOWN for one that does not apply, or
 * that changes nothing as it is. Returns false if the flags cannot be read, or
 * are not settled yet. */
bool jvm_settings_read(struct vm *vm, const char *version, int64_t *values);
