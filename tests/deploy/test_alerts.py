import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

RULES = Path(__file__).parents[2] / "deploy" / "alerts.yml"
SERIES = {
    'clinfer_alarms{task="t", kind="missed", field="", instance="a"}': "0 1x200",
    'clinfer_alarms{task="t", kind="missed", field="", instance="b"}': "0 1x200",
    'clinfer_alarms{task="t", kind="shift", field="iop"}': "0 1x200",
    'clinfer_alarms{task="t", kind="gaps", field="md"}': "0x200",
    'clinfer_alarms_checked_timestamp_seconds{task="t"}': "0x200",
    "clinfer_audit_failures_total": "0+1x200",
    'up{job="clinfer"}': "1 0x200",
    'kube_cronjob_status_last_schedule_time{cronjob="clinfer-backup"}': "5x200",
    'kube_cronjob_status_last_schedule_time{cronjob="clinfer-anchor"}': "5x200",
    'kube_cronjob_status_last_successful_time{cronjob="clinfer-anchor"}': "6x200",
}

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")


def promtool(*arguments):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


def firing(time, alerts):
    samples = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {"expr": query, "eval_time": time, "exp_samples": samples}


def test_each_rule_is_quiet_at_first_and_then_fires_once(tmp_path):
    promtool("check", "rules", RULES)
    alerts = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in SERIES.items()],
        "promql_expr_test": [firing("0m", []), firing("180m", alerts)],
    }
    (tmp_path / "test.yml").write_text(yaml.dump({"rule_files": [str(RULES)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")
