/* The names of containers, from the files that their engines keep on the host.
 * No engine is asked, since its socket would give gctrace control over it. */
#pragma once

#include "model/attributes.h"

/* Sets the container's name, pod, namespace and image, as far as they are
 * found. `id` has all 64 digits. It reads files, so it is not for the event
 * loop. */
void engines_describe(const char *id, struct attributes *attributes);
/* The same, for the files below one root, and without remembering the answer.
 * Returns false if no engine there knows the container. */
bool engines_describe_below(const char *root, const char *id,
			    struct attributes *attributes);
