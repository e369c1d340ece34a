"""The manifests must keep to the product's own names."""

import tomllib

import yaml

from moodwire.cli.main import moodwire
from moodwire.stream.topics import Topics
from moodwire.stream.worker.service import GROUP
from tests.deploy.compose import ROOT

FOLDER = ROOT / "deploy/kubernetes"


def resources(kind):
    files = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]
    found = [one for name in files for one in yaml.safe_load_all((FOLDER / name).read_text())]
    return {one["metadata"]["name"]: one for one in found if one["kind"] == kind}


def test_every_deployment_has_a_valid_command_and_claims_that_exist():
    commands = set()
    for deployment in resources("Deployment").values():
        pod = deployment["spec"]["template"]["spec"]
        name, *arguments = pod["containers"][0]["args"]
        moodwire.commands[name].make_context(name, arguments)
        commands.add(name)
        claims = {volume["persistentVolumeClaim"]["claimName"] for volume in pod["volumes"]}
        assert claims <= resources("PersistentVolumeClaim").keys()
    assert commands == {"ingest", "worker", "monitor"}


def test_workers_scale_on_their_own_lag_up_to_the_partitions():
    scaling = resources("ScaledObject")["moodwire-worker"]["spec"]
    [trigger] = scaling["triggers"]
    settings = tomllib.loads(resources("ConfigMap")["moodwire-settings"]["data"]["moodwire.toml"])

    assert trigger["metadata"]["consumerGroup"] == GROUP
    assert trigger["metadata"]["topic"] == Topics().raw
    assert scaling["maxReplicaCount"] == settings["partitions"]
    assert "replicas" not in resources("Deployment")[scaling["scaleTargetRef"]["name"]]["spec"]
