"""Debian's Prometheus on loopback, and gctrace's page of metrics."""
import http.client
import json
import re
import subprocess
import urllib.parse

from support import builds, services
from support.processes import PATIENCE, wait_until


def program(name):
    return builds.need(builds.CACHE / "unpacked/prometheus/usr/bin" / name)


def promtool(*arguments, **options):
    result = subprocess.run([program("promtool"), *arguments], text=True,
                            capture_output=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def fetch(port, path, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port,
                                            timeout=PATIENCE)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    except ConnectionRefusedError:
        return None, None
    finally:
        connection.close()


def port_of(tracer):
    return int(re.search(r"at http://127.0.0.1:(\d+)/metrics",
                         tracer.stderr)[1])


def scrape(tracer):
    status, page = fetch(port_of(tracer), "/metrics")
    assert status == 200
    return page


def total(page, name, **labels):
    return sum(float(line.rsplit(" ", 1)[1]) for line in page.splitlines()
               if line.startswith(f"gctrace_{name}{{") and all(
                   f'{label}="{value}"' in line
                   for label, value in labels.items()))


class Server:
    def __init__(self, spawn, folder, ports):
        self.port = services.free_port()
        targets = [f"127.0.0.1:{port}" for port in ports]
        (folder / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [{"job_name": "gctrace",
                                "static_configs": [{"targets": targets}]}]}))
        spawn([program("prometheus"), "--log.level=error",
               f"--config.file={folder}/prometheus.yml",
               f"--storage.tsdb.path={folder}/data",
               f"--web.listen-address=127.0.0.1:{self.port}"])
        wait_until(lambda: fetch(self.port, "/-/ready")[0] == 200,
                   "Prometheus")

    def query(self, expression):
        """By the values of each result's labels."""
        status, text = fetch(self.port, "/api/v1/query?"
                             + urllib.parse.urlencode({"query": expression}))
        assert status == 200, text
        return {tuple(each["metric"].values()): float(each["value"][1])
                for each in json.loads(text)["data"]["result"]}
