# SPDX-License-Identifier: MIT
"""The manifests and labels before a real etcd, kube-apiserver and kube-scheduler, on loopback.

`make check-kubernetes` runs this, with those programs, kubectl and openssl on PATH. No kubelet
runs, so no container starts, and the test itself puts the labels on the nodes.
"""

import json
import secrets
import shutil
import tempfile
import unittest
from pathlib import Path

import fleet
import programs

TOOLS = ("etcd", "kube-apiserver", "kube-scheduler", "kubectl", "openssl")
CAPACITY = {"cpu": "8", "memory": "32Gi", "pods": "10", "nvidia.com/gpu": "1"}


class Cluster(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.directory = Path(directory.name)
        port, token = fleet.free_port(), secrets.token_hex()
        cls.write_kubeconfig(port, token)
        cls.start_apiserver(cls.start_etcd(), port, token)
        cls.start("kube-scheduler", cls.kubeconfig, "--leader-elect=false", "--secure-port=0")
        cls.create("node.k8s.io/v1", "RuntimeClass", {"name": "nvidia"}, handler="nvidia")
        cls.create("v1", "ServiceAccount", {"name": "default"})

    @classmethod
    def start(cls, *command):
        fleet.start_server(cls.addClassCleanup, cls.directory / f"{command[0]}.log", *command)

    @classmethod
    def write_kubeconfig(cls, port, token):
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        }
        (cls.directory / "config").write_text(json.dumps(config))
        cls.kubeconfig = f"--kubeconfig={cls.directory}/config"
        cls.command = ["kubectl", cls.kubeconfig, f"--cache-dir={cls.directory}/cache"]

    @classmethod
    def start_etcd(cls):
        clients, peers = (f"http://127.0.0.1:{fleet.free_port()}" for _ in range(2))
        cls.start(
            "etcd",
            f"--data-dir={cls.directory}/etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        return clients

    @classmethod
    def start_apiserver(cls, etcd, port, token):
        key = cls.directory / "accounts.key"
        fleet.run_tool("openssl", "genrsa", "-out", key, "2048")
        (cls.directory / "tokens").write_text(f"{token},test,1,system:masters\n")
        cls.start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            f"--cert-dir={cls.directory}",
            f"--token-auth-file={cls.directory}/tokens",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--service-account-issuer=https://127.0.0.1",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--allow-privileged",
            # No controller runs that would lift the taint of a new node.
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        fleet.wait_for("the certificate", (cls.directory / "apiserver.crt").exists)
        for url in "/readyz", "/api/v1/namespaces/default":
            ask = [*cls.command, "get", "--raw", url]
            fleet.wait_for(url, lambda ask=ask: fleet.run_tool(*ask)[0] == 0)

    @classmethod
    def kubectl(cls, *arguments, **options):
        status, output = fleet.run_tool(*cls.command, "--warnings-as-errors", *arguments, **options)
        if status != 0:
            raise AssertionError(output)
        return output

    @classmethod
    def create(cls, version, kind, metadata, **members):
        document = {"apiVersion": version, "kind": kind, "metadata": metadata, **members}
        cls.kubectl("create", "-f-", input=json.dumps(document))

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-ojson"))

    def add_node(self, name, report):
        labels = {fleet.PREFIX + key: value for key, value in fleet.labels(report).items()}
        status = {"capacity": CAPACITY, "allocatable": CAPACITY}
        self.create("v1", "Node", {"name": name, "labels": labels}, status=status)

    def test_the_daemonset_and_its_pods_are_admitted(self):
        self.kubectl("create", "-f", fleet.DEPLOY / "daemonset.yaml")
        self.create("v1", "ServiceAccount", {"name": "default", "namespace": "interop"})
        daemonset = ["-ninterop", "daemonset", "interop-probe"]
        plain = self.get(*daemonset)["spec"]["template"]["spec"]
        self.kubectl("patch", *daemonset, "--patch-file", fleet.DEPLOY / "host-devices.patch.yaml")
        patched = self.get(*daemonset)["spec"]["template"]["spec"]
        self.assertTrue(patched["containers"][0]["securityContext"]["privileged"])
        for name, spec in {"plain": plain, "patched": patched}.items():
            self.create("v1", "Pod", {"name": name, "namespace": "interop"}, spec=spec)

    def test_odd_names_are_admitted_once_they_are_made_valid(self):
        names = ["a:0000:19:00.0", "a:é /", "a:" + "x" * 200]
        self.add_node("odd", fleet.minimal(*(fleet.path(name, "host") for name in names)))
        with self.assertRaisesRegex(AssertionError, "Invalid value"):
            self.create("v1", "Node", {"name": "raw", "labels": {fleet.PREFIX + names[0]: "a"}})

    def test_the_pod_waits_for_a_proved_node(self):
        self.add_node("failed", fleet.surveyed("drop"))
        self.add_node("unproved", fleet.minimal(fleet.path("v4l2:video0", rdma="unverified")))
        self.add_node("quick", fleet.surveyed("honest", "--quick"))
        self.add_node("host-only", fleet.surveyed("honest", "--memory=host"))
        self.add_node("simulated", programs.report(*programs.simulated()))
        self.kubectl("create", "-f", fleet.DEPLOY / "pod.yaml")
        status = fleet.wait_for(
            "the scheduler", lambda: self.get("pod", "ingest")["status"].get("conditions")
        )
        self.assertIn("didn't match Pod's node affinity/selector", status[0].get("message", ""))
        self.add_node("proved", fleet.surveyed("honest"))
        node = fleet.wait_for("a node", lambda: self.get("pod", "ingest")["spec"].get("nodeName"))
        self.assertEqual(node, "proved")


if __name__ == "__main__":
    if missing := [name for name in TOOLS if not shutil.which(name)]:
        programs.skip(f"needs {', '.join(missing)} on PATH; docs/deployment.md says how")
    unittest.main()
