/* The commands. Each takes its own name as argv[0], and returns the exit
 * status. */
#pragma once

#define EXIT_USAGE 2
#define EXIT_OVER_BUDGET 3

int command_trace(int argc, char **argv);
int command_top(int argc, char **argv);
int command_list(int argc, char **argv);
int command_inspect(int argc, char **argv);
int command_heap(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_check(int argc, char **argv);
