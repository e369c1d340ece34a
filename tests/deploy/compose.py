"""docker-compose.yml as Compose reads it, and its services as plain processes."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import yaml

from tests.support.kafka import free_port

ROOT = Path(__file__).resolve().parents[2]


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def outside_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("MOODWIRE_")}


def read_services(*overrides, **variables):
    """The services of every profile, with these variables and not those of a developer's .env."""
    files = [f"--file={ROOT / name}" for name in ("docker-compose.yml", *overrides)]
    options = ["--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
    command = [program("docker-compose"), *files, *options]
    return json.loads(subprocess.check_output(command, env=outside_environment() | variables))[
        "services"
    ]


def wait_for(condition, what):
    deadline = time.monotonic() + 180
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return outcome


class PlainCompose(ExitStack):
    """Runs a service's own command and environment, with only its addresses and paths changed.

    Each container is a folder, in which each mount is a link. Ports are free ones on loopback.
    """

    def __init__(self, folder, broker, topic_prefix):
        super().__init__()
        self.folder, self.broker, self.topic_prefix = folder, broker, topic_prefix
        self.processes = []

    def start(self, name, service, *arguments, **environment):
        """With `arguments`, it is `docker compose run NAME ARGUMENTS`."""
        root = self.folder / f"{name}-{len(self.processes)}"
        for mount in sorted(service["volumes"], key=lambda mount: mount["target"]):
            link = root / mount["target"][1:]
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.is_symlink():
                link.symlink_to(self.volume(mount["source"]))

        def local(value):
            option, equals, path = value.rpartition("=")
            return f"{option}{equals}{root}{path}" if path.startswith("/") else value

        variables = outside_environment()
        for key, value in service.get("environment", {}).items():
            variables[key] = str(free_port()) if key.endswith("_PORT") else local(value)
            if value == "0.0.0.0":
                variables[key] = "127.0.0.1"
        programs = [str(Path(sys.executable).parent), str(ROOT / "deploy"), os.environ["PATH"]]
        variables |= environment | {
            "PATH": os.pathsep.join(programs),
            "MOODWIRE_BROKER": self.broker,
            "MOODWIRE_TOPIC_PREFIX": self.topic_prefix,
        }
        command = [*service["entrypoint"], *map(local, arguments or service["command"])]
        with (root / "log").open("w") as log:
            process = subprocess.Popen(
                command, env=variables, cwd=root, stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.enter_context(process)
        self.callback(process.kill)
        process.name, process.service, process.root, process.env = name, service, root, variables
        self.processes.append(process)
        return process

    def volume(self, source):
        """A named volume, or a copy of a folder that is mounted from the checkout."""
        folder = self.folder / "volumes" / Path(source).name
        if not folder.exists() and Path(source).is_absolute():
            shutil.copytree(source, folder)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def start_prometheus(self, service):
        """Its own configuration, but for the targets' addresses and a faster pace."""
        file = self.volume(service["volumes"][0]["source"]) / "prometheus.yml"
        config = yaml.safe_load(file.read_text())
        config["global"] = dict.fromkeys(config["global"], "1s")
        for job in config["scrape_configs"]:
            name, _ = scraped_address(job)
            ports = [p.env["MOODWIRE_METRICS_PORT"] for p in self.processes if p.name == name]
            job.pop("dns_sd_configs", None)
            job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        file.write_text(yaml.safe_dump(config))
        self.prometheus = f"127.0.0.1:{free_port()}"
        entrypoint = [program("prometheus"), f"--web.listen-address={self.prometheus}"]
        self.start("prometheus", service | {"entrypoint": entrypoint})
        wait_for(lambda: self.query("up"), "Prometheus")

    def query(self, expression, by=None):
        """The numbers that Prometheus has now, by a label or else by all labels. NaN is none."""
        url = f"http://{self.prometheus}/api/v1/query?query={urllib.parse.quote(expression)}"
        with suppress(OSError), urllib.request.urlopen(url, timeout=30) as answer:
            return {
                series["metric"][by] if by else str(series["metric"]): float(series["value"][1])
                for series in json.load(answer)["data"]["result"]
                if series["value"][1] != "NaN"
            }
        return {}


def scraped_address(job):
    """The service and the port that a Prometheus job reads."""
    if lookups := job.get("dns_sd_configs"):
        return lookups[0]["names"][0], str(lookups[0]["port"])
    return tuple(job["static_configs"][0]["targets"][0].split(":"))


def output(process):
    """What a process printed, once it has ended well."""
    printed, _ = process.communicate(timeout=200)
    assert process.returncode == 0, (process.root / "log").read_text()
    return printed.strip()


def is_healthy(process):
    """The verdict of the service's own health check."""
    assert process.poll() is None, (process.root / "log").read_text()
    _, *check = process.service["healthcheck"]["test"]
    return subprocess.run(check, env=process.env, capture_output=True).returncode == 0
