# SPDX-License-Identifier: MIT
"""export prometheus and the alert rules, before the real promtool and node_exporter."""

import http.client
import json
import unittest
from pathlib import Path

import fleet
import programs


def scrape(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=programs.DEADLINE_SECONDS)
    try:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()
    except ConnectionError:
        return None
    finally:
        connection.close()


def samples(text):
    return [line for line in text.splitlines() if line.startswith("interop_")]


class Prometheus(programs.TestCase):
    @classmethod
    def setUpClass(cls):
        report = json.dumps(fleet.surveyed("honest,drop,no-readback"))
        odd_name = json.dumps('a"b\\c\n{é}')
        cls.text = fleet.export("prometheus", json.loads(report.replace('"sim:drop"', odd_name)))

    def test_values(self):
        found = samples(fleet.export("prometheus", json.loads(fleet.FIXTURE.read_text())))
        path = '{device="v4l2:video0",memory="cuda:0",direction="capture",scope="gpu"'
        for sample in [
            "interop_probe_timestamp_seconds 1772366400",
            "interop_probe_duration_seconds 1.250",
            'interop_plugins{status="refused"} 1',
            f'interop_rung_result{path},rung="rdma-dmabuf",result="content_mismatch"}} 1',
            f'interop_rung_enabled{path},rung="rdma-dmabuf"}} 0',
            f'interop_rung_selected{path},rung="pinned-host"}} 1',
            f'interop_rung_selected{path},rung="staged"}} 0',
            f'interop_rung_bytes_per_second{path},rung="pinned-host"}} 3000000000',
        ]:
            self.assertIn(sample, found)

    def test_promtool_has_no_complaint(self):
        for text in self.text, fleet.export("prometheus", fleet.minimal()):
            self.assertEqual(fleet.run_tool("promtool", "check", "metrics", input=text), (0, ""))

    def test_node_exporter_serves_every_sample(self):
        directory, port = self.scratch(), fleet.free_port()
        (directory / "interop.prom").write_text(self.text, encoding="utf-8")
        fleet.start_server(
            self.addCleanup,
            directory / "log",
            "prometheus-node-exporter",
            f"--web.listen-address=127.0.0.1:{port}",
            "--collector.disable-defaults",
            "--collector.textfile",
            f"--collector.textfile.directory={directory}",
        )
        served = fleet.wait_for("node_exporter", lambda: scrape(port))
        self.assertIn("node_textfile_scrape_error 0", served)
        self.assertEqual(len(samples(served)), len(samples(self.text)))

    def test_alerts_fire_when_they_should(self):
        cases = Path(__file__).with_name("alert-cases.yaml")
        status, output = fleet.run_tool("promtool", "test", "rules", cases)
        self.assertEqual(status, 0, output)


if __name__ == "__main__":
    unittest.main()
