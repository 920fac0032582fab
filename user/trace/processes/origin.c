#include "trace/processes/origin.h"

#include "base/text.h"
#include "model/workload.h"
#include "trace/kernel/cgroup.h"
#include "trace/kernel/engines.h"
#include "trace/kernel/procfs.h"

#define MAX_FORKS_FOLLOWED 8

static void read_attributes(struct attributes *attributes, const char *cgroups)
{
	struct container_id id = cgroup_container(cgroups);
	char *unit = cgroup_unit(cgroups);

	if (*id.text)
		engines_describe(id.text, attributes);
	id.text[SHORT_ID_DIGITS] = '\0';
	attribute_set(attributes, ATTRIBUTE_CONTAINER, id.text);
	attribute_set(attributes, ATTRIBUTE_UNIT, unit);
	free(unit);
}

/* An orphan's parent is some other program, so the programs must be the same.
 */
static char *read_master_command(uint32_t tid, struct parentage parentage)
{
	uint32_t master = tid;

	for (int forks = 0; forks < MAX_FORKS_FOLLOWED && parentage.is_fork &&
			    procfs_same_program(tid, parentage.parent);
	     forks++) {
		master = parentage.parent;
		parentage = procfs_parentage(master);
	}
	return master == tid ? NULL : procfs_command(master);
}

struct origin origin_read(uint32_t tid, const char *cgroups)
{
	struct parentage parentage = procfs_parentage(tid);
	struct origin origin = { .parent = parentage.parent };

	read_attributes(&origin.attributes, cgroups);
	origin.master_command = read_master_command(tid, parentage);
	if (origin.master_command &&
	    strlen(origin.master_command) > MAX_COMMAND)
		origin.master_command[MAX_COMMAND] = '\0';
	return origin;
}

void origin_free(struct origin *origin)
{
	attributes_free(&origin->attributes);
	free(origin->master_command);
}

void target_name_workload(struct target *target)
{
	workload_set(&target->attributes,
		     target->master_command ?: target->command);
}

/* A worker keeps its parent and its master's name if that one dies first. An
 * engine deletes a container's files while its processes are still ending. */
void target_take_origin(struct target *target, const struct origin *origin,
			bool in_its_cgroups)
{
	char *const *now = origin->attributes.values;
	bool is_forgotten =
		now[ATTRIBUTE_CONTAINER] && !now[ATTRIBUTE_CONTAINER_NAME] &&
		same_string(now[ATTRIBUTE_CONTAINER],
			    target->attributes.values[ATTRIBUTE_CONTAINER]);

	if (!target->parent)
		target->parent = origin->parent;
	if (origin->master_command)
		string_replace(&target->master_command, origin->master_command);
	if (in_its_cgroups && !is_forgotten)
		attributes_copy(&target->attributes, &origin->attributes);
	target_name_workload(target);
}

void target_inherit_origin(struct target *child, const struct target *parent)
{
	attributes_copy(&child->attributes, &parent->attributes);
	string_replace(&child->master_command,
		       parent->master_command ?: parent->command);
}
