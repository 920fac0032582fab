/* The page's table of workloads, each with its processes added up. */
#pragma once

#include <stdio.h>

#include "model/pool.h"

void html_workloads(FILE *out, const pool_list *pools);
