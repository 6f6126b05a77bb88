# For `promtool test rules`. Each alert has an instance that must raise it, and one that must not.
rule_files:
  - ../../docs/prometheus/rpcscope-rules.yml
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'rpcscope_finding{instance="bad", id="deadlock"}', values: 1+0x20}
      - {series: 'rpcscope_finding{instance="bad", id="slow_storage"}', values: 1+0x20}
      - {series: 'rpcscope_finding{instance="good", id="slow_storage"}', values: 1+0x5 0 1+0x13}
      - {series: 'rpcscope_finding{instance="bad", id="lock_leaked"}', values: 1+0x20}
      - {series: 'rpcscope_finding{instance="good", id="server_stalled"}', values: 0 0 1 0+0x17}
      - {series: 'rpcscope_finding{instance="bad", id="error_storm"}', values: 1+0x20}
      - {series: 'rpcscope_finding{instance="good", id="error_storm"}', values: 0 0 0 1 1 1 1 0+0x13}
      - {series: 'rpcscope_oldest_call_age_seconds{instance="bad"}', values: 0+60x20}
      - {series: 'rpcscope_oldest_call_age_seconds{instance="good"}', values: 4 64 124 0+0x17}
    alert_rule_test:
      - eval_time: 3m
        alertname: RpcDeadlock
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, id: deadlock}
            exp_annotations: {summary: "Threads on bad are deadlocked; rpcscope trace -d 2 names the locks"}
      - eval_time: 2m
        alertname: RpcServerBug
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, id: lock_leaked}
            exp_annotations: {summary: "bad shows lock_leaked; save rpcscope trace -d 5 --record FILE before a restart"}
      - eval_time: 6m
        alertname: RpcClientsTurnedAway
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, id: error_storm}
            exp_annotations: {summary: "bad shows error_storm; rpcscope trace -d 5 names the clients"}
      - {eval_time: 2m, alertname: RpcCallStuck, exp_alerts: []}
      - eval_time: 3m
        alertname: RpcCallStuck
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: A call on bad has been open for 3m 0s}
      - eval_time: 12m
        alertname: RpcFindingPersists
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, id: slow_storage}
            exp_annotations: {summary: bad has shown slow_storage in each of the last 10 minutes}

  - interval: 1m
    input_series:
      - series: 'rpcscope_call_duration_seconds_bucket{instance="bad", role="server", program="nfs", le="1"}'
        values: 0+900x20
      - series: 'rpcscope_call_duration_seconds_bucket{instance="bad", role="server", program="nfs", le="2.5"}'
        values: 0+1000x20
      - series: 'rpcscope_call_duration_seconds_bucket{instance="bad", role="server", program="nfs", le="+Inf"}'
        values: 0+1000x20
      - series: 'rpcscope_call_duration_seconds_count{instance="bad", role="server", program="nfs"}'
        values: 0+1000x20
      - series: 'rpcscope_call_duration_seconds_bucket{instance="quiet", role="server", program="nfs", le="2.5"}'
        values: 0+0x20
      - series: 'rpcscope_call_duration_seconds_bucket{instance="quiet", role="server", program="nfs", le="+Inf"}'
        values: 0+1x20
      - series: 'rpcscope_call_duration_seconds_count{instance="quiet", role="server", program="nfs"}'
        values: 0+1x20
      - {series: 'rpcscope_errors_total{instance="bad", role="server", status="NFS4ERR_IO"}', values: 0+1x20}
      - {series: 'rpcscope_errors_total{instance="good", role="server", status="NFS3ERR_NOENT"}', values: 0+99x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: RpcCallsSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, program: nfs}
            exp_annotations: {summary: Over 1% of nfs calls on bad take more than a second}
      - eval_time: 15m
        alertname: RpcServerErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, role: server, status: NFS4ERR_IO}
            exp_annotations: {summary: bad keeps answering NFS4ERR_IO}

  - interval: 1m
    input_series:
      - {series: 'up{job="rpcscope", instance="bad"}', values: 0+0x20}
      - {series: 'up{job="node", instance="good"}', values: 0+0x20}
      - {series: 'rpcscope_targets_up{instance="bad"}', values: 0+0x20}
      - {series: 'rpcscope_targets_up{instance="good"}', values: 1+0x13 0 0 1+0x4}
      - {series: 'rpcscope_lost_events_total{instance="bad"}', values: 0+50x20}
      - {series: 'rpcscope_lost_events_total{instance="good"}', values: 50+0x20}
      - {series: 'rpcscope_lag_seconds{instance="hung"}', values: 0+60x20}
      - {series: 'rpcscope_captures_skipped_total{instance="bad", reason="write_failed"}', values: 0 0 1+0x18}
      - {series: 'rpcscope_captures_skipped_total{instance="good", reason="rate_limit"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: RpcscopeDown
        exp_alerts:
          - exp_labels: {severity: warning, job: rpcscope, instance: bad}
            exp_annotations: {summary: rpcscope on bad cannot be scraped}
      - eval_time: 15m
        alertname: RpcscopeNoTarget
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: No server is running for rpcscope to trace on bad}
      - eval_time: 15m
        alertname: RpcscopeFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: "rpcscope on bad cannot keep up, so its counts are too low"}
          - exp_labels: {severity: warning, instance: hung}
            exp_annotations: {summary: "rpcscope on hung cannot keep up, so its counts are too low"}
      - eval_time: 15m
        alertname: RpcscopeCaptureLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, reason: write_failed}
            exp_annotations: {summary: "The flight recorder on bad could not save a capture: write_failed"}
