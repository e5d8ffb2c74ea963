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
  - name: interop-feeds
    rules:
      - alert: InteropFeedDown
        # The last stats of a feed that has ended stay in its file.
        expr: time() - interop_feed_timestamp_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: "The feed from {{ $labels.source }} to {{ $labels.sink }} is not running"
      - alert: InteropFeedStalled
        expr: |
          increase(interop_feed_frames_total[2m]) == 0
          and time() - interop_feed_timestamp_seconds <= 60
        labels: {severity: critical}
        annotations:
          summary: "No frame goes from {{ $labels.source }} to {{ $labels.sink }}"
      - alert: InteropFeedLosingFrames
        expr: increase(interop_feed_dropped_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Frames keep being lost between {{ $labels.source }} and {{ $labels.sink }}"
      - alert: InteropFeedWentBad
        expr: |
          increase(interop_feed_demotions_total[15m]) > 0
          or increase(interop_feed_suspect_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A rung failed its check between {{ $labels.source }} and {{ $labels.sink }}"
