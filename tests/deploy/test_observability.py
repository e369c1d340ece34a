import re
import subprocess

import pytest
import yaml

from tests.deploy.compose import ROOT, program

RULE_TESTS = ROOT / "tests/deploy/alerts_test.yml"


# The library prefers a dashboard format that Grafana 12 does not use by default.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_dashboards_are_current():
    from deploy.grafana.generate import files

    for path, text in files().items():
        assert path.read_text() == text, "run: python -m deploy.grafana.generate"


def test_promtool_accepts_the_configuration():
    config = ROOT / "deploy/prometheus/prometheus.yml"
    subprocess.run([program("promtool"), "check", "config", config], check=True)


def test_the_rules_fire_when_they_should():
    subprocess.run([program("promtool"), "test", "rules", RULE_TESTS], check=True)


def test_every_alert_is_seen_to_fire_and_is_in_the_runbook():
    alerts = set(re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text()))
    cases = [
        case
        for test in yaml.safe_load(RULE_TESTS.read_text())["tests"]
        for case in test.get("alert_rule_test", [])
    ]

    assert alerts == {case["alertname"] for case in cases if "exp_alerts" in case}
    assert alerts == set(re.findall(r"## (Moodwire\w+)", (ROOT / "docs/runbook.md").read_text()))
