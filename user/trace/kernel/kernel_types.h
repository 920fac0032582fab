/* The few kernel types that vmlinux.h names, as BTF of their own.
 *
 * For each object that it loads, libbpf would read all of the kernel's BTF and
 * search its 150,000 types once for every structure in use. That would be two
 * thirds of the time to start. */
#pragma once

/* A file to give libbpf as btf_custom_path, or -1: it then does the work
 * itself. */
int kernel_types_extract(void);
