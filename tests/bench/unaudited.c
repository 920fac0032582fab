/* Linked into a gctrace, this leaves out the audit, so that the benchmark can
 * tell what the audit costs. */
#include "trace/instances/subject.h"

__typeof__(auditor_start) __wrap_auditor_start;
__typeof__(auditors_read_if_due) __wrap_auditors_read_if_due;

void __wrap_auditor_start(struct subject *subject, struct instance *instance)
{
	(void)subject;
	(void)instance;
}

void __wrap_auditors_read_if_due(struct instance_table *table)
{
	(void)table;
}
