/* Finds out whether forks can inherit probes without harm on this kernel. The
 * answer can take a tenth of a second, so a thread works it out while gctrace
 * starts. */
#pragma once

struct inheritance_test;

struct inheritance_test *inheritance_test_start(void);
/* Waits for the answer: why probes must not be inherited, or NULL. No probe may
 * be placed before this returns, since that would disturb the test. */
const char *inheritance_test_obstacle(struct inheritance_test *test);
void inheritance_test_free(struct inheritance_test *test);
