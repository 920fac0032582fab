#include "trace/kernel/engines.h"

#include <glob.h>
#include <jansson.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "trace/kernel/cgroup.h"

#define REMEMBERED 256
/* A container can be renamed, and an engine can be late to write its file. */
#define FOUND_GOOD_FOR (10 * MINUTE)
#define MISSED_GOOD_FOR (2 * SECOND)
#define LONGEST_NAME 253

typedef bool reader_fn(const json_t *file, const char *id,
		       struct attributes *attributes);

static void take(struct attributes *attributes, enum attribute attribute,
		 const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (json_string_length(value) &&
	    json_string_length(value) <= LONGEST_NAME)
		attribute_set(attributes, attribute, json_string_value(value));
}

/* The kubelet gives these labels, and Docker and CRI-O keep them as they are.
 */
static void take_kubelets_labels(struct attributes *attributes,
				 const json_t *labels)
{
	take(attributes, ATTRIBUTE_CONTAINER_NAME, labels,
	     "io.kubernetes.container.name");
	take(attributes, ATTRIBUTE_POD, labels, "io.kubernetes.pod.name");
	take(attributes, ATTRIBUTE_NAMESPACE, labels,
	     "io.kubernetes.pod.namespace");
}

/* Docker's names start with a slash. */
static bool read_docker(const json_t *file, const char *id,
			struct attributes *attributes)
{
	const char *name = json_string_value(json_object_get(file, "Name"));
	const json_t *config = json_object_get(file, "Config");

	(void)id;
	if (!name)
		return false;
	attribute_set(attributes, ATTRIBUTE_CONTAINER_NAME,
		      name + (*name == '/'));
	take(attributes, ATTRIBUTE_IMAGE, config, "Image");
	take_kubelets_labels(attributes, json_object_get(config, "Labels"));
	return true;
}

/* The OCI configuration that containerd or CRI-O gave the runtime. */
static bool read_bundle(const json_t *file, const char *id,
			struct attributes *attributes)
{
	const json_t *notes = json_object_get(file, "annotations");

	(void)id;
	take(attributes, ATTRIBUTE_CONTAINER_NAME, notes, "nerdctl/name");
	take(attributes, ATTRIBUTE_CONTAINER_NAME, notes,
	     "io.kubernetes.cri.container-name");
	take(attributes, ATTRIBUTE_POD, notes,
	     "io.kubernetes.cri.sandbox-name");
	take(attributes, ATTRIBUTE_NAMESPACE, notes,
	     "io.kubernetes.cri.sandbox-namespace");
	take(attributes, ATTRIBUTE_IMAGE, notes,
	     "io.kubernetes.cri.image-name");
	take(attributes, ATTRIBUTE_IMAGE, notes,
	     "io.kubernetes.cri-o.ImageName");
	take_kubelets_labels(attributes, notes);
	return attributes->values[ATTRIBUTE_CONTAINER_NAME];
}

/* One list of all containers. Each one's metadata is JSON within a string. */
static bool read_podman(const json_t *file, const char *id,
			struct attributes *attributes)
{
	for (size_t i = 0; i < json_array_size(file); i++) {
		const char *its_id = NULL, *name = NULL, *text = "";
		json_t *metadata;

		if (json_unpack(json_array_get(file, i), "{ss s[s] s?s}", "id",
				&its_id, "names", &name, "metadata", &text) ||
		    !same_string(its_id, id))
			continue;
		attribute_set(attributes, ATTRIBUTE_CONTAINER_NAME, name);
		metadata = json_loads(text, 0, NULL);
		take(attributes, ATTRIBUTE_IMAGE, metadata, "image-name");
		json_decref(metadata);
		return true;
	}
	return false;
}

/* A path is the folder, the id and the file; or the folder alone. Only root can
 * write to these places. */
static const struct {
	const char *folder;
	const char *file;
	reader_fn *read;
} places[] = {
	{ "/var/{lib/docker,snap/docker/common/var-lib-docker}/containers/",
	  "/config.v2.json", read_docker },
	{ "/run/{,k3s/}containerd/io.containerd.runtime.v2.task/*/",
	  "/config.json", read_bundle },
	{ "/run/containers/storage/*-containers/", "/userdata/config.json",
	  read_bundle },
	{ "/{var/lib,run}/containers/storage/*-containers/"
	  "{,volatile-}containers.json",
	  NULL, read_podman },
};

static bool read_any(const char *pattern, reader_fn *read, const char *id,
		     struct attributes *attributes)
{
	bool found = false;
	glob_t paths;

	if (glob(pattern, GLOB_BRACE, NULL, &paths))
		return false;
	for (size_t i = 0; i < paths.gl_pathc && !found; i++) {
		json_t *file = json_load_file(paths.gl_pathv[i],
					      JSON_DECODE_INT_AS_REAL, NULL);

		found = read(file, id, attributes);
		json_decref(file);
	}
	globfree(&paths);
	return found;
}

bool engines_describe_below(const char *root, const char *id,
			    struct attributes *attributes)
{
	struct text pattern = { 0 };
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(places) && !found; i++) {
		text_clear(&pattern);
		text_addf(&pattern, "%s%s", root, places[i].folder);
		if (places[i].file)
			text_addf(&pattern, "%s%s", id, places[i].file);
		found = read_any(pattern.data, places[i].read, id, attributes);
	}
	text_free(&pattern);
	return found;
}

/* Every process of a container asks, and Podman's list can be long. */
static struct answer {
	char id[CONTAINER_ID_DIGITS + 1];
	int64_t good_until;
	struct attributes attributes;
} answers[REMEMBERED];
static pthread_mutex_t answers_lock = PTHREAD_MUTEX_INITIALIZER;

static struct answer *answer_for(const char *id)
{
	return &answers[strtoul((char[]){ id[0], id[1], '\0' }, NULL, 16) %
			REMEMBERED];
}

static bool recall(const char *id, struct attributes *attributes)
{
	const struct answer *answer = answer_for(id);
	bool is_good;

	pthread_mutex_lock(&answers_lock);
	is_good = !strcmp(answer->id, id) &&
		  clock_monotonic() < answer->good_until;
	if (is_good)
		attributes_copy(attributes, &answer->attributes);
	pthread_mutex_unlock(&answers_lock);
	return is_good;
}

static void remember(const char *id, const struct attributes *attributes,
		     int64_t good_for)
{
	struct answer *answer = answer_for(id);

	pthread_mutex_lock(&answers_lock);
	memcpy(answer->id, id, sizeof(answer->id));
	answer->good_until = clock_monotonic() + good_for;
	attributes_copy(&answer->attributes, attributes);
	pthread_mutex_unlock(&answers_lock);
}

/* From a container of its own, gctrace reaches the host's files through init.
 */
void engines_describe(const char *id, struct attributes *attributes)
{
	bool found;

	if (recall(id, attributes))
		return;
	found = engines_describe_below("", id, attributes) ||
		engines_describe_below("/proc/1/root", id, attributes);
	remember(id, attributes, found ? FOUND_GOOD_FOR : MISSED_GOOD_FOR);
}
