# SPDX-License-Identifier: MIT
# Probes each node every five minutes. It talks to no API: Node Feature Discovery and node_exporter
# read the files that it writes.
apiVersion: v1
kind: Namespace
metadata:
  name: interop
  labels:
    # The lower levels forbid hostPath volumes and IPC_LOCK.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: interop-probe
  namespace: interop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: interop-probe
  template:
    metadata:
      labels:
        app.kubernetes.io/name: interop-probe
    spec:
      # Shows the probe every GPU without reserving one.
      runtimeClassName: nvidia
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: probe
          image: localhost/interop:latest
          imagePullPolicy: IfNotPresent
          command: [sh, /usr/share/interop/deploy/publish.sh]
          # The survey's flags, such as --format=1920x1080:v210 or --device=verbs:mlx5_0.
          args: []
          env:
            - {name: INTEROP_INTERVAL, value: "300"}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: compute}
          resources:
            requests: {cpu: 10m, memory: 128Mi}
            limits:
              memory: 2Gi
              # Add the shared resources that stand for your NICs and cards, such as
              #   rdma/hca_shared: 1
              # or apply host-devices.patch.yaml.
          securityContext:
            # The host's directories belong to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [IPC_LOCK]
          volumeMounts:
            - {name: state, mountPath: /run/interop}
            - {name: labels, mountPath: /etc/kubernetes/node-feature-discovery/features.d}
            - {name: metrics, mountPath: /var/lib/prometheus/node-exporter}
      volumes:
        # On the host, so that a device in use keeps its verdicts when this Pod is replaced.
        - name: state
          hostPath: {path: /run/interop, type: DirectoryOrCreate}
        - name: labels
          hostPath:
            path: /etc/kubernetes/node-feature-discovery/features.d
            type: DirectoryOrCreate
        - name: metrics
          hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}
