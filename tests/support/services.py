"""gunicorn and puma on loopback, run by private copies of interpreters."""
import concurrent.futures
import http.client
import socket

from support import builds
from support.processes import PATIENCE, wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def gunicorn_command(python, port, module="service", workers=2):
    builds.need("/usr/lib/python3/dist-packages/gunicorn")
    hooks = ["--config", builds.WORKLOADS / "service.py"]
    return [python.program, "-m", "gunicorn", "--workers", workers, "--chdir",
            builds.WORKLOADS, *(hooks if module == "service" else []),
            "--bind", f"127.0.0.1:{port}", "--log-level", "error",
            f"{module}:application"]


def puma_command(ruby):
    """Its port is $PORT."""
    return [ruby.program, builds.need("/usr/bin/puma"), "--silent", "--config",
            builds.WORKLOADS / "puma.rb"]


def get(port):
    connection = http.client.HTTPConnection("127.0.0.1", port,
                                            timeout=PATIENCE)
    try:
        connection.request("GET", "/")
        return connection.getresponse().read()
    except ConnectionRefusedError:
        return None
    finally:
        connection.close()


def await_port(port):
    return wait_until(lambda: get(port), f"a service on port {port}")


def load(port, requests):
    """Returns the distinct responses."""
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        return set(pool.map(get, [port] * requests))
