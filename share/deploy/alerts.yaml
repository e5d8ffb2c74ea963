# SPDX-License-Identifier: MIT
groups:
  - name: interop
    rules:
      - alert: InteropFramesLost
        expr: interop_rung_result{result="content_mismatch"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }} loses frames over {{ $labels.rung }} while reporting success"
      - alert: InteropRdmaLost
        # By the result, so that a device that has vanished counts too.
        expr: |
          max without (rung, result) (max_over_time(
            interop_rung_result{scope="gpu", rung=~"rdma-.*", result="delivered"}[1d]))
          unless max without (rung, result) (
            interop_rung_result{scope="gpu", rung=~"rdma-.*", result="delivered"})
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} no longer has proved RDMA with {{ $labels.memory }}"
      - alert: InteropPluginFailing
        expr: |
          interop_plugins{status!="loaded"} > 0
          or interop_rung_result{result=~"crashed|timed_out"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A plugin is refused, crashes or hangs on {{ $labels.instance }}"
      - alert: InteropProbeStale
        # Ten minutes before the labels lapse. On a node whose clock is ahead, they lapse too late.
        expr: abs(time() - interop_probe_timestamp_seconds) > 1200
        labels: {severity: critical}
        annotations:
          summary: "The probe has stopped on {{ $labels.instance }}, or its clock is wrong"
      - alert: InteropVerdictOld
        expr: time() - interop_path_probe_timestamp_seconds > 7 * 86400
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.device }} has not been free for a probe in a week"
