# Alert rules for gctrace's metrics. Adjust the limits to your latency budget.
# They use neither `service`, which a ServiceMonitor takes for itself, nor a
# value of `le`, which Prometheus 3 rewrites.
groups:
  - name: gctrace
    rules:
      - alert: GcLongPause
        expr: max by (instance, runtime, workload) (max_over_time(gctrace_longest_pause_seconds[5m])) > 0.5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workload }} on {{ $labels.instance }} paused for over 500 ms"

      - alert: GcSlowPauses
        expr: >
          histogram_quantile(0.99,
            sum by (instance, runtime, workload, le) (rate(gctrace_pause_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of the pauses of {{ $labels.workload }} on {{ $labels.instance }} exceed 100 ms"

      # The sum is over all of a workload's processes on the host. Only those
      # that are sampled have the third series.
      - alert: GcMuchTimePaused
        expr: >
          sum by (instance, runtime, workload) (
            rate(gctrace_pause_seconds_sum[5m]) + rate(gctrace_lost_pause_seconds_total[5m])
            + (rate(gctrace_sampled_pause_seconds_total[5m]) or 0 * rate(gctrace_pause_seconds_sum[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workload }} on {{ $labels.instance }} is paused for over 250 ms of each second"

      - alert: GcPausesOffCpu
        expr: >
          sum by (instance, runtime, workload) (rate(gctrace_pause_cpu_seconds_total{runtime=~"python|ruby|luajit|php"}[5m]))
          / (sum by (instance, runtime, workload) (rate(gctrace_pause_seconds_sum[5m])) > 0.02) < 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workload }} on {{ $labels.instance }} spends most of its pauses waiting for a CPU"

      # A service that is nearly idle may spend what it likes on GC.
      - alert: GcMuchCpu
        expr: >
          rate(gctrace_gc_cpu_seconds_total[5m])
          / (rate(gctrace_process_cpu_seconds_total[5m]) > 0.1) > 0.3
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workload }} on {{ $labels.instance }} spends over 30% of its CPU time on GC"

      - alert: GcStalls
        expr: rate(gctrace_stall_seconds_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Threads of {{ $labels.workload }} on {{ $labels.instance }} stall on GC for over 100 ms of each second"

      # Runtimes fail, or thrash, well before the limit itself.
      - alert: GcHeapNearLimit
        expr: min_over_time(gctrace_heap_bytes[10m]) / gctrace_heap_limit_bytes > 0.75
        labels:
          severity: warning
        annotations:
          summary: "The heap of {{ $labels.workload }} on {{ $labels.instance }} stays above 75% of its limit"

      - alert: GcHeapRising
        expr: >
          predict_linear(gctrace_heap_bytes[1h], 4 * 3600) > 0.8 * gctrace_heap_limit_bytes
          and min_over_time(gctrace_heap_bytes[15m]) > 1.02 * min_over_time(gctrace_heap_bytes[15m] offset 15m)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The heap of {{ $labels.workload }} on {{ $labels.instance }} keeps rising, and will be near its limit within 4 hours"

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
          summary: "The GC figures of {{ $labels.workload }} on {{ $labels.instance }} are wrong; see gctrace's log"

      # Whatever its job is called, gctrace is a target that had its metrics.
      - alert: GctraceDown
        expr: >
          up == 0 and on (job, instance)
          (up{job="gctrace"} or on (job, instance) count_over_time(gctrace_processes[1d]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gctrace on {{ $labels.instance }} does not answer"
