"""Private, stripped copies of LuaJIT in its several forms."""
import string

from support import builds

DISTRIBUTION = ["luajit", "luajit2", "tarantool"]
LIBRARY = "libluajit-5.1.so.2"


def library_copy(folder):
    root = builds.CACHE / "unpacked/luajit2"
    original = builds.need(root / "usr" / builds.LIBRARIES / LIBRARY)
    return builds.copy_file(original, folder / "lib" / LIBRARY)


def embedded(folder):
    library = library_copy(folder)
    program = builds.compile_c("embed_lua", folder / "bin/embed", library,
                               "-pthread")
    return builds.Build("luajit", program, library,
                        {"LD_LIBRARY_PATH": str(library.parent)})


def private_copy(name, folder):
    """The name is one of DISTRIBUTION, "conda/NAME", or a program's path."""
    if name == "luajit2":
        return embedded(folder)
    if name in DISTRIBUTION:
        original = builds.CACHE / "unpacked" / name / "usr/bin" / name
    elif name.startswith("conda/"):
        original = builds.CACHE / name / "bin/luajit"
    else:
        original = name
    original = builds.need(original)
    program = builds.copy_file(original, folder / "bin" / original.name)
    assert not builds.linked_library(program, "libluajit")
    return builds.Build("luajit", program, program, {})


def nginx(folder, port):
    """The command, and its environment."""
    root = builds.CACHE / "unpacked/nginx"
    program = builds.need(root / "usr/sbin/nginx")
    template = string.Template((builds.WORKLOADS / "nginx.conf").read_text())
    (folder / "nginx.conf").write_text(template.substitute(
        ROOT=root, WORKLOADS=builds.WORKLOADS, PORT=port))
    return ([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"],
            {"LD_LIBRARY_PATH": str(library_copy(folder).parent)})
