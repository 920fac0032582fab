/* The name under which a process is counted in metrics. */
#pragma once

#include "base/text.h"
#include "model/process.h"

/* The container, else the systemd unit, else the script's or the program's
 * name. Never a PID or an argument that could be a secret. It is escaped. */
void text_add_service(struct text *text, const struct process *process);
