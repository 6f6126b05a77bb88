groups:
  - name: rpcscope-servers
    rules:
      - alert: RpcDeadlock
        expr: rpcscope_finding{id="deadlock"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Threads on {{ $labels.instance }} are deadlocked; rpcscope trace -d 2 names the locks"

      - alert: RpcServerBug
        expr: rpcscope_finding{id=~"lock_leaked|server_stalled"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} shows {{ $labels.id }}; save rpcscope trace -d 5 --record FILE before a restart"

      # The default grace period of 90 s ends before this can fire.
      - alert: RpcClientsTurnedAway
        expr: rpcscope_finding{id=~"error_storm|connections_dropped"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} shows {{ $labels.id }}; rpcscope trace -d 5 names the clients"

      # A call that the server merely dropped is closed after about 120 s, before this can fire.
      - alert: RpcCallStuck
        expr: rpcscope_oldest_call_age_seconds > 30
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A call on {{ $labels.instance }} has been open for {{ $value | humanizeDuration }}"

      - alert: RpcFindingPersists
        expr: rpcscope_finding{id!~"deadlock|lock_leaked|server_stalled|error_storm|connections_dropped"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has shown {{ $labels.id }} in each of the last 10 minutes"

      - alert: RpcCallsSlow
        expr: >
          histogram_quantile(0.99,
            sum by (job, instance, program, le) (rate(rpcscope_call_duration_seconds_bucket{role="server"}[5m]))) > 1
          and sum by (job, instance, program) (rate(rpcscope_call_duration_seconds_count{role="server"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of {{ $labels.program }} calls on {{ $labels.instance }} take more than a second"

      # Most errors, such as NOENT, are ordinary answers. These are the server's own trouble.
      - alert: RpcServerErrors
        expr: >
          rate(rpcscope_errors_total{role="server",
            status=~"NFS[34]?ERR_(IO|NOSPC|SERVERFAULT)|SYSTEM_ERR|VIO|VSALVAGE|VDISKFULL"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering {{ $labels.status }}"

  - name: rpcscope-itself
    rules:
      - alert: RpcscopeDown
        expr: up{job="rpcscope"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "rpcscope on {{ $labels.instance }} cannot be scraped"

      - alert: RpcscopeNoTarget
        expr: rpcscope_targets_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No server is running for rpcscope to trace on {{ $labels.instance }}"

      - alert: RpcscopeFallingBehind
        expr: rate(rpcscope_lost_events_total[5m]) > 0 or rpcscope_lag_seconds > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "rpcscope on {{ $labels.instance }} cannot keep up, so its counts are too low"

      - alert: RpcscopeCaptureLost
        expr: increase(rpcscope_captures_skipped_total{reason!="rate_limit"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The flight recorder on {{ $labels.instance }} could not save a capture: {{ $labels.reason }}"
