"""Reads the kernel's uprobe trace events, in a mount namespace of its own."""
import subprocess

from support.breakpoints import sites


def events_of(path):
    """The names of the events that hold the file.

    A definition shows the name of a descriptor and not of its file, so the
    offsets of the probes have to tell."""
    listing = subprocess.check_output(
        ["unshare", "--mount", "sh", "-c", "mount -t tracefs none /mnt && "
         "cat /mnt/uprobe_events"], text=True)
    offsets = sites(path)
    return {line.split()[0] for line in listing.splitlines()
            if line.startswith("p:gctrace/")
            and int(line.rsplit(":", 1)[1].split("(")[0], 16) in offsets}
