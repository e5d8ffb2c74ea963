# SPDX-License-Identifier: MIT
rule_files: [../../share/deploy/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      # a turns bad, b only changes its rung, c vanishes, and d never reached a GPU.
      - series: interop_rung_result{device="a",scope="gpu",rung="rdma-peer",result="delivered"}
        values: 1 1 stale
      - series: interop_rung_result{device="a",scope="gpu",rung="rdma-peer",result="content_mismatch"}
        values: _ _ 1x40
      - series: interop_rung_result{device="b",scope="gpu",rung="rdma-dmabuf",result="delivered"}
        values: 1 1 stale
      - series: interop_rung_result{device="b",scope="gpu",rung="rdma-peer",result="delivered"}
        values: 1x40
      - series: interop_rung_result{device="c",scope="gpu",rung="rdma-peer",result="delivered"}
        values: 1 1 stale
      - series: interop_rung_result{device="d",scope="host",rung="rdma-dmabuf",result="delivered"}
        values: 1 1 stale
      - series: interop_plugins{device="e",status="crashed"}
        values: 1x40
      - series: interop_plugins{status="refused"}
        values: 0x40
      - series: interop_probe_timestamp_seconds{device="dead"}
        values: 0x40
      - series: interop_probe_timestamp_seconds{device="ahead"}
        values: 86400x40
      - series: interop_probe_timestamp_seconds{device="alive"}
        values: 0+60x40
      - series: interop_path_probe_timestamp_seconds{device="busy"}
        values: -604000x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="InteropProbeStale"}', value: 1}
      - expr: count by (alertname, device) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="InteropFramesLost",device="a"}', value: 1}
          - {labels: '{alertname="InteropRdmaLost",device="a"}', value: 1}
          - {labels: '{alertname="InteropRdmaLost",device="c"}', value: 1}
          - {labels: '{alertname="InteropPluginFailing",device="e"}', value: 1}
          - {labels: '{alertname="InteropProbeStale",device="dead"}', value: 1}
          - {labels: '{alertname="InteropProbeStale",device="ahead"}', value: 1}
          - {labels: '{alertname="InteropVerdictOld",device="busy"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'interop_feed_timestamp_seconds{sink="ended"}', values: 0x40}
      - {series: 'interop_feed_frames_total{sink="ended"}', values: 9x40}
      - {series: 'interop_feed_timestamp_seconds{sink="stalled"}', values: 0+60x40}
      - {series: 'interop_feed_frames_total{sink="stalled"}', values: 9x40}
      - {series: 'interop_feed_timestamp_seconds{sink="well"}', values: 0+60x40}
      - {series: 'interop_feed_frames_total{sink="well"}', values: 0+3600x40}
      - {series: 'interop_feed_dropped_total{sink="well"}', values: 0x27 1x12}
      - {series: 'interop_feed_dropped_total{sink="lossy"}', values: 0+1x40}
      - {series: 'interop_feed_demotions_total{sink="demoted"}', values: 0x25 1x14}
    promql_expr_test:
      - expr: count by (alertname, sink) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="InteropFeedDown",sink="ended"}', value: 1}
          - {labels: '{alertname="InteropFeedStalled",sink="stalled"}', value: 1}
          - {labels: '{alertname="InteropFeedLosingFrames",sink="lossy"}', value: 1}
          - {labels: '{alertname="InteropFeedWentBad",sink="demoted"}', value: 1}
