"""The files that a running gctrace has open."""
import contextlib
import os
import pathlib
import re

from support.processes import wait_until


def held(pid):
    """What each descriptor leads to. Some close while they are listed."""
    found = {}
    for link in pathlib.Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[int(link.name)] = os.readlink(link)
    return found


def times_put_to_sleep(pid):
    """None unless its event loop is waiting for work."""
    process = pathlib.Path(f"/proc/{pid}")
    status = (process / "status").read_text()
    switches = re.findall(r"ctxt_switches:.*", status)
    return switches if "poll" in (process / "wchan").read_text() else None


def at_rest(pid):
    """Like held(), without those that it opens only for a moment."""
    def listed_within_one_sleep():
        before, found = times_put_to_sleep(pid), held(pid)
        return before and before == times_put_to_sleep(pid) and found
    return wait_until(listed_within_one_sleep, "gctrace to wait for work")
