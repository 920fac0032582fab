"""Compiles on this machine what an arm64 guest would take minutes for."""
import compileall
import os
import shutil
import subprocess

from support import builds, golang, jvm

TREE = builds.CACHE / "roots/arm64-12"


def main():
    folder = builds.CACHE / "prebuilt/aarch64"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ["GOARCH"] = "arm64"
    for toolchain in golang.DISTRIBUTION, golang.CURRENT:
        for name in "orders", "stacks":
            golang.program(folder, toolchain=toolchain, name=name)
    builds.compile_c("move_code", folder / "move_code.so", "-shared", "-fPIC",
                     "--target=aarch64-linux-gnu",
                     f"--sysroot={TREE.with_name('arm64-sysroot')}")
    subprocess.run([f"{jvm.DISTRIBUTION}/bin/javac", "-d", folder / "classes",
                    *jvm.SOURCES], check=True)
    # Bytecode is the same on every architecture.
    for library in TREE.glob("usr/lib/python3*"):
        compileall.compile_dir(library, quiet=2, workers=0)


main()
