#include "model/workload.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/text.h"

#define LONGEST_APPLICATION 64
/* Kubernetes makes its suffixes of these, so that they spell no words. */
#define SUFFIX_LETTERS "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"

/* Returns the length without the last "-PART", if that part is made of those
 * letters and has a length in that range. */
static size_t without_suffix(const char *name, size_t length,
			     const char *letters, size_t least, size_t most)
{
	const char *dash = memrchr(name, '-', length);
	size_t kept = dash ? (size_t)(dash - name) : 0;
	size_t part = length - kept - 1;

	return kept && part >= least && part <= most &&
			       strspn(dash + 1, letters) >= part ?
		       kept :
		       length;
}

/* A StatefulSet adds a number, and other controllers five letters. Before those
 * a Deployment has added a hash, and a CronJob the time in minutes. */
size_t pod_owner_length(const char *pod)
{
	size_t whole = strlen(pod), owner;
	size_t parent = without_suffix(pod, whole, SUFFIX_LETTERS, 5, 5);

	if (parent == whole)
		return without_suffix(pod, whole, DIGITS, 1, 4);
	owner = without_suffix(pod, parent, SUFFIX_LETTERS, 6, 10);
	return owner < parent ? owner :
				without_suffix(pod, parent, DIGITS, 8, 8);
}

/* These units hold whatever people start, or get a new name each time. */
static bool names_a_service(const char *unit)
{
	static const char *const others[] = {
		"ssh.*",	"sshd.*",	 "ssh@*", "sshd@*",
		"cron.*",	"crond.*",	 "atd.*", "*getty*",
		"supervisor.*", "supervisord.*", "run-*", "app-*@*"
	};

	for (size_t i = 0; unit && i < ARRAY_SIZE(others); i++)
		if (!fnmatch(others[i], unit, 0))
			return false;
	return unit;
}

void workload_set(struct attributes *attributes, const char *command)
{
	char *const *has = attributes->values;
	const char *container = has[ATTRIBUTE_CONTAINER_NAME];
	const char *pod = has[ATTRIBUTE_POD];
	struct text name = { 0 };

	if (container && pod && has[ATTRIBUTE_NAMESPACE]) {
		text_addf(&name, "%s/%.*s/%s", has[ATTRIBUTE_NAMESPACE],
			  (int)pod_owner_length(pod), pod, container);
	} else if (container) {
		text_add(&name, container);
	} else if (!has[ATTRIBUTE_CONTAINER] &&
		   names_a_service(has[ATTRIBUTE_UNIT])) {
		text_add(&name, has[ATTRIBUTE_UNIT]);
	} else if (command) {
		struct word application = application_in(command);

		text_add_bytes(&name, application.start,
			       application.length < LONGEST_APPLICATION ?
				       application.length :
				       LONGEST_APPLICATION);
	}
	attribute_set(attributes, ATTRIBUTE_WORKLOAD, name.data);
	text_free(&name);
}
