"""Builds the stand-in for libarkruntime."""
import subprocess

from support.builds import WORKLOADS, Build

# What gctrace calls a release, and the one that the stand-in imitates for it.
RELEASES = {"3.1": 31, "3.2": 32, "4.1": 41, "5.0+": 60}
# As in a product build, the collector's symbols are then only in .symtab.
HIDDEN = "-fvisibility=hidden"


def standin(folder, version, *flags):
    """A library, and a program that is nothing but its user."""
    folder.mkdir(parents=True)
    library, program = folder / "libarkruntime.so", folder / "ark"
    subprocess.run(["clang", "-O2", "-fPIC", "-shared", "-fno-exceptions",
                    "-fno-rtti", f"-DRELEASE={RELEASES[version]}", *flags,
                    "-o", library, WORKLOADS / "ark_standin.cpp"], check=True)
    subprocess.run(["clang", "-o", program, library], check=True)
    return Build("ark", program, library, {}, version)
