# SPDX-License-Identifier: MIT
# A job that runs only where a capture card is proved to write straight into GPU memory.
apiVersion: v1
kind: Pod
metadata:
  name: ingest
spec:
  nodeSelector:
    interop.feature.node.kubernetes.io/gpu-rdma.card.capture: delivered
  runtimeClassName: nvidia
  restartPolicy: Never
  automountServiceAccountToken: false
  initContainers:
    # A label is minutes old and speaks of the node. This proves the Pod's own devices, now.
    - name: prove
      image: localhost/interop:latest
      imagePullPolicy: IfNotPresent
      command: [interop-probe, --device=v4l2:video0, --memory=cuda:0, --direction=capture,
                --require=rdma-peer, --require-verified]
      resources: &devices
        limits:
          nvidia.com/gpu: 1
          # Add the resource that stands for your card.
      securityContext: &confined
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        seccompProfile: {type: RuntimeDefault}
        capabilities:
          drop: [ALL]
  containers:
    - name: ingest
      image: localhost/interop:latest
      imagePullPolicy: IfNotPresent
      command: [interop-pipe, --memory=cuda:0, "device:v4l2:video0", "null"]
      resources: *devices
      securityContext: *confined
