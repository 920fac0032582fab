/* Register access for the architecture that gctrace is built for. Both headers
 * define the same functions. */
#pragma once

#ifdef __TARGET_ARCH_arm64
#include "bpf/arch/arm64.bpf.h"
#else
#include "bpf/arch/x86_64.bpf.h"
#endif
