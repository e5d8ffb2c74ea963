# SPDX-License-Identifier: MIT
# For clusters where no device plugin shares the NICs and cards. A hostPath of /dev would not do,
# since the device cgroup still forbids opening them.
#   kubectl -n interop patch daemonset interop-probe --patch-file host-devices.patch.yaml
spec:
  template:
    spec:
      # A RoCE port's addresses belong to the host's network namespace.
      hostNetwork: true
      containers:
        - name: probe
          securityContext:
            privileged: true
            allowPrivilegeEscalation: true
