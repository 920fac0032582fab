"""deny.py CALL[,CALL...] COMMAND...: runs it with those calls denied."""
import ctypes
import errno
import os
import sys

ALLOW, FAIL_WITH = 0x7fff0000, 0x50000

seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
for name in sys.argv[1].split(","):
    number = seccomp.seccomp_syscall_resolve_name(name.encode())
    assert not seccomp.seccomp_rule_add(rules, FAIL_WITH | errno.EPERM,
                                        number, 0)
assert not seccomp.seccomp_load(rules)
os.execvp(sys.argv[2], sys.argv[2:])
