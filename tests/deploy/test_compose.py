"""What can be told from the compose file without starting anything."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from moodwire.stream.sources.demo import DEMO_BRANDS
from tests.deploy.compose import ROOT, read_services, scraped_address

WEBHOOK = "http://127.0.0.1:9/hook"


@pytest.fixture(scope="module")
def services():
    return read_services(MOODWIRE_WEBHOOK_URL=WEBHOOK)


def sources(service, kind):
    return {m["target"]: m["source"] for m in service["volumes"] if m["type"] == kind}


def test_every_mounted_path_exists(services):
    paths = [path for service in services.values() for path in sources(service, "bind").values()]
    builds = [service["build"] for service in services.values() if "build" in service]
    paths += [Path(build["context"], build["dockerfile"]) for build in builds]
    paths += [
        ROOT / line[1:] for line in (ROOT / ".dockerignore").read_text().split() if "!" in line
    ]

    assert paths
    assert [path for path in paths if not Path(path).exists()] == []


def test_ports_are_on_loopback_and_every_lasting_service_has_a_health_check(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]

    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["train"]


def test_there_is_no_default_password(services):
    for service in services.values():
        for name, value in service.get("environment", {}).items():
            assert not (value and name.endswith(("PASSWORD", "TOKEN")))
    assert (
        services["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    )


def test_the_console_token_is_private_and_lasts_unless_one_is_set(tmp_path):
    def token(given=""):
        command = [ROOT / "deploy/with-console-token", "printenv", "MOODWIRE_CONSOLE_TOKEN"]
        variables = {"MOODWIRE_DATA_DIR": str(tmp_path), "MOODWIRE_CONSOLE_TOKEN": given}
        return subprocess.check_output(command, env=os.environ | variables, text=True).strip()

    assert len(token()) > 40
    assert token() == token()
    assert (tmp_path / "console-token").stat().st_mode & 0o077 == 0
    assert token("my own") == "my own"


def test_it_runs_the_demo_until_a_source_is_set(services):
    live = read_services(MOODWIRE_SOURCES="x bluesky", MOODWIRE_WEBHOOK_URL=WEBHOOK)

    assert services["ingest"]["command"] == ["ingest", "demo"]
    assert (
        tomllib.loads((ROOT / "deploy/settings/moodwire.toml").read_text())["brands"] == DEMO_BRANDS
    )
    assert live["ingest"]["command"] == ["ingest", "x", "bluesky"]
    assert services["monitor"]["environment"]["MOODWIRE_WEBHOOK_URL"] == ""
    assert live["monitor"]["environment"]["MOODWIRE_WEBHOOK_URL"] == WEBHOOK
    for name in ("kafka", "monitor", "prometheus"):
        assert sources(live[name], "volume") != sources(services[name], "volume")


def test_the_gpu_variant_changes_the_image_and_asks_for_a_device():
    services = read_services("deploy/compose.gpu.yml")
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]

    for name in ("worker", "train"):
        assert {"gpu"} <= set(services[name]["build"]["args"]["EXTRAS"].split()) <= extras.keys()
        assert services[name]["deploy"]["resources"]["reservations"]["devices"]


def test_the_services_find_each_other(services):
    def read(path):
        return yaml.safe_load((ROOT / "deploy" / path).read_text())

    for job in read("prometheus/prometheus.yml")["scrape_configs"]:
        name, port = scraped_address(job)
        environment = services[name]["environment"]
        assert environment["MOODWIRE_METRICS_PORT"] == port
        listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        assert f"://{environment['MOODWIRE_BROKER']}" in listeners

    [source] = read("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    [provider] = read("grafana/provisioning/dashboards/moodwire.yml")["providers"]
    boards = Path(sources(services["grafana"], "bind")[provider["options"]["path"]])
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    assert f'"uid": "{source["uid"]}"' in (boards / Path(home).name).read_text()
