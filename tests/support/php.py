"""Private, stripped copies of PHP, and php-fpm on a socket of its own."""
import socket
import struct

from support import builds
from support.processes import PATIENCE

DEBIAN = builds.CACHE / "unpacked/php"
BEGIN, PARAMETERS, INPUT, OUTPUT = 1, 4, 5, 6


def private_copy(name, folder):
    """The name is "debian", "fpm", one of conda-builds.txt, or a prefix."""
    prefix = builds.CACHE / "conda" / name
    original = builds.need({"debian": DEBIAN / "usr/bin/php8.2",
                            "fpm": DEBIAN / "usr/sbin/php-fpm8.2"
                            }.get(name, prefix / "bin/php"))
    program = builds.copy_file(original, folder / "bin" / original.name)
    return builds.Build("php", program, program,
                        {"LD_LIBRARY_PATH": str(prefix / "lib"),
                         "PHP_INI_SCAN_DIR": "", "PHPRC": str(folder)})


def fpm_command(build, folder, requests_per_worker, workers=2):
    settings = ["[global]", f"error_log = {folder}/fpm.log", "[pool]",
                f"listen = {folder}/fpm.sock", "pm = static",
                f"pm.max_children = {workers}",
                f"pm.max_requests = {requests_per_worker}"]
    (folder / "fpm.conf").write_text("\n".join(settings) + "\n")
    return [build.program, "-F", "-R", "-y", folder / "fpm.conf"]


def record(kind, content=b""):
    return struct.pack("!BBHHH", 1, kind, 1, len(content), 0) + content


def ask_fpm(folder, order, script="orders.php"):
    """The body of the answer to a FastCGI request."""
    fields = {"REQUEST_METHOD": "GET", "ORDER": order,
              "SCRIPT_FILENAME": str(builds.WORKLOADS / script)}
    pairs = b"".join(struct.pack("!BI", len(name), len(value) | 1 << 31)
                     + (name + value).encode()
                     for name, value in fields.items())
    with socket.socket(socket.AF_UNIX) as server:
        server.settimeout(PATIENCE)
        server.connect(str(folder / "fpm.sock"))
        server.sendall(record(BEGIN, b"\0\1" + bytes(6))
                       + record(PARAMETERS, pairs) + record(PARAMETERS)
                       + record(INPUT))
        with server.makefile("rb") as stream:
            output = b""
            while header := stream.read(8):
                kind, length, padding = struct.unpack("!xB2xHBx", header)
                content = stream.read(length + padding)[:length]
                output += content if kind == OUTPUT else b""
    return output.partition(b"\r\n\r\n")[2].decode()
