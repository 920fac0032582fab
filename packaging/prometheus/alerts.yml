# Alert rules for gctrace's metrics. Adjust the limits to your latency budget;
# `le` must be one of the histogram's bounds. They expect the job "gctrace".
groups:
  - name: gctrace
    rules:
      - alert: GcLongPause
        expr: >
          sum by (instance, runtime, service) (increase(gctrace_pause_seconds_count[5m]))
          > sum by (instance, runtime, service) (increase(gctrace_pause_seconds_bucket{le="0.5"}[5m]))
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} paused for over 500 ms"

      - alert: GcSlowPauses
        expr: >
          histogram_quantile(0.99,
            sum by (instance, runtime, service, le) (rate(gctrace_pause_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of the pauses of {{ $labels.service }} on {{ $labels.instance }} exceed 100 ms"

      # The sum is over all of a service's processes on the host.
      - alert: GcMuchTimePaused
        expr: >
          sum by (instance, runtime, service) (
            rate(gctrace_pause_seconds_sum[5m]) + rate(gctrace_lost_pause_seconds_total[5m])) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} is paused for over 250 ms of each second"

      - alert: GcPausesOffCpu
        expr: >
          sum by (instance, runtime, service) (rate(gctrace_pause_cpu_seconds_total{runtime=~"python|ruby|luajit|php"}[5m]))
          / (sum by (instance, runtime, service) (rate(gctrace_pause_seconds_sum[5m])) > 0.02) < 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} on {{ $labels.instance }} spends most of its pauses waiting for a CPU"

      - alert: GctraceLosingPauses
        expr: sum by (instance) (rate(gctrace_lost_pauses_total[5m])) > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "gctrace on {{ $labels.instance }} misses pauses in its histogram; raise --ring-size"

      - alert: GctraceCannotTrace
        expr: gctrace_processes{state="refused"} > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} runs {{ $labels.runtime }} that cannot be traced; gctrace list says why"

      - alert: GctraceAuditDiffers
        expr: gctrace_audit_differs > 0
        labels:
          severity: warning
        annotations:
          summary: "The GC figures of {{ $labels.service }} on {{ $labels.instance }} are wrong; see gctrace's log"

      - alert: GctraceDown
        expr: up{job="gctrace"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gctrace on {{ $labels.instance }} does not answer"
