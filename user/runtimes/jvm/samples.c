/* Where HotSpot keeps what samples read. Its tables for debuggers name it all,
 * so even a library with no symbols and no USDT probes can be sampled. */
#include <string.h>

#include "runtimes/jvm/jvm.h"
#include "runtimes/jvm/settings.h"

/* The flag got its second name in 22. */
static bool find_flag(struct vm *vm, uint64_t *offset)
{
	return vm_field_offset(vm, "CollectedHeap", "_is_gc_active", offset) ||
	       vm_field_offset(vm, "CollectedHeap", "_is_stw_gc_active",
			       offset);
}

static void name_generations(int64_t collector, struct jvm_watch *own)
{
	bool has_cycles = collector == COLLECTOR_Z ||
			  collector == COLLECTOR_SHENANDOAH ||
			  collector == COLLECTOR_GENERATIONAL_SHENANDOAH;

	own->if_full = has_cycles ? JVM_CYCLE : JVM_FULL;
	own->if_counted = has_cycles ? JVM_CYCLE : JVM_YOUNG;
	own->if_not_counted = has_cycles ? JVM_CYCLE : JVM_OLD;
}

static bool locate_in(struct vm *vm, const char *version, struct jvm_watch *own)
{
	int64_t settings[JVM_SETTINGS];
	uint64_t heap, flag, counts;

	if (!vm_static_word(vm, "Universe", "_collectedHeap", &heap) || !heap ||
	    !find_flag(vm, &flag) ||
	    !vm_field_offset(vm, "CollectedHeap", "_total_collections",
			     &counts) ||
	    !jvm_settings_read(vm, version, settings))
		return false;
	own->is_collecting = heap + flag;
	own->counts = heap + counts;
	name_generations(settings[JVM_COLLECTOR_IN_USE], own);
	return vm_read(vm, own->counts, &own->first_counts,
		       sizeof(own->first_counts));
}

bool jvm_locate(const struct count_query *query, const struct own_count *count,
		struct watch *watch)
{
	struct vm *vm = vm_open((const void *)query->plan->count_layout,
				query->memory, query->load_bias);
	struct jvm_watch own = { 0 };
	bool found = locate_in(vm, query->plan->version, &own);

	(void)count;
	vm_close(vm);
	WATCH_SET_OWN(watch, own);
	return found;
}
