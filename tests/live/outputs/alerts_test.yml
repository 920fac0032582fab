# For `promtool test rules`. Each alert has series that earn it and series that
# do not.
rule_files: [../../../packaging/prometheus/alerts.yml]
tests:
  - name: pause lengths
    interval: 1m
    input_series:
      # As a ServiceMonitor relabels it.
      - {series: 'gctrace_longest_pause_seconds{instance="a",runtime="python",workload="once",job="agents",service="agents",exported_service="3f4e8a9b2c1d"}', values: '0 0 2 0x30'}
      - {series: 'gctrace_longest_pause_seconds{instance="a",runtime="ruby",workload="quick"}', values: '0.4x33'}
      # Prometheus 3 stores the bound 1 as 1.0.
      - {series: 'gctrace_pause_seconds_count{instance="a",runtime="ruby",workload="slow"}', values: '0+100x30'}
      - {series: 'gctrace_pause_seconds_bucket{instance="a",runtime="ruby",workload="slow",le="0.1"}', values: '0+90x30'}
      - {series: 'gctrace_pause_seconds_bucket{instance="a",runtime="ruby",workload="slow",le="1.0"}', values: '0+100x30'}
      - {series: 'gctrace_pause_seconds_bucket{instance="a",runtime="ruby",workload="slow",le="+Inf"}', values: '0+100x30'}
      - {series: 'gctrace_pause_seconds_bucket{instance="a",runtime="ruby",workload="quick",le="0.1"}', values: '0+999x30'}
      - {series: 'gctrace_pause_seconds_bucket{instance="a",runtime="ruby",workload="quick",le="1.0"}', values: '0+1000x30'}
      - {series: 'gctrace_pause_seconds_bucket{instance="a",runtime="ruby",workload="quick",le="+Inf"}', values: '0+1000x30'}
    alert_rule_test:
      - eval_time: 3m
        alertname: GcLongPause
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, runtime: python, workload: once}
            exp_annotations: {summary: once on a paused for over 500 ms}
      - {eval_time: 9m, alertname: GcLongPause, exp_alerts: []}
      - eval_time: 20m
        alertname: GcSlowPauses
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, runtime: ruby, workload: slow}
            exp_annotations: {summary: Over 1% of the pauses of slow on a exceed 100 ms}

  - name: time paused
    interval: 1m
    input_series:
      - {series: 'gctrace_pause_seconds_sum{instance="a",runtime="python",workload="busy"}', values: '0+10x30'}
      - {series: 'gctrace_lost_pause_seconds_total{instance="a",runtime="python",workload="busy"}', values: '0+10x30'}
      - {series: 'gctrace_pause_cpu_seconds_total{instance="a",runtime="python",workload="busy"}', values: '0+9x30'}
      - {series: 'gctrace_pause_seconds_sum{instance="a",runtime="python",workload="starved"}', values: '0+10x30'}
      - {series: 'gctrace_lost_pause_seconds_total{instance="a",runtime="python",workload="starved"}', values: '0x30'}
      - {series: 'gctrace_pause_cpu_seconds_total{instance="a",runtime="python",workload="starved"}', values: '0+2x30'}
      - {series: 'gctrace_pause_seconds_sum{instance="a",runtime="luajit",workload="sampled"}', values: '0x30'}
      - {series: 'gctrace_lost_pause_seconds_total{instance="a",runtime="luajit",workload="sampled"}', values: '0x30'}
      - {series: 'gctrace_sampled_pause_seconds_total{instance="a",runtime="luajit",workload="sampled"}', values: '0+20x30'}
      - {series: 'gctrace_pause_seconds_sum{instance="a",runtime="ghc",workload="parallel"}', values: '0+10x30'}
      - {series: 'gctrace_pause_cpu_seconds_total{instance="a",runtime="ghc",workload="parallel"}', values: '0+1x30'}
    alert_rule_test:
      - eval_time: 20m
        alertname: GcMuchTimePaused
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, runtime: python, workload: busy}
            exp_annotations: {summary: busy on a is paused for over 250 ms of each second}
          - exp_labels: {severity: warning, instance: a, runtime: luajit, workload: sampled}
            exp_annotations: {summary: sampled on a is paused for over 250 ms of each second}
      - eval_time: 20m
        alertname: GcPausesOffCpu
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, runtime: python, workload: starved}
            exp_annotations: {summary: starved on a spends most of its pauses waiting for a CPU}

  - name: CPU, stalls and the heap
    interval: 1m
    input_series:
      - {series: 'gctrace_gc_cpu_seconds_total{instance="a",workload="busy"}', values: '0+24x90'}
      - {series: 'gctrace_process_cpu_seconds_total{instance="a",workload="busy"}', values: '0+60x90'}
      - {series: 'gctrace_gc_cpu_seconds_total{instance="a",workload="well"}', values: '0+6x90'}
      - {series: 'gctrace_process_cpu_seconds_total{instance="a",workload="well"}', values: '0+60x90'}
      - {series: 'gctrace_gc_cpu_seconds_total{instance="a",workload="idle"}', values: '0+1x90'}
      - {series: 'gctrace_process_cpu_seconds_total{instance="a",workload="idle"}', values: '0+2x90'}
      - {series: 'gctrace_stall_seconds_total{instance="a",workload="busy"}', values: '0+12x90'}
      - {series: 'gctrace_stall_seconds_total{instance="a",workload="well"}', values: '0+1x90'}
      - {series: 'gctrace_heap_bytes{instance="a",workload="full"}', values: '850x90'}
      - {series: 'gctrace_heap_limit_bytes{instance="a",workload="full"}', values: '1000x90'}
      - {series: 'gctrace_heap_bytes{instance="a",workload="leaky"}', values: '100+3x90'}
      - {series: 'gctrace_heap_limit_bytes{instance="a",workload="leaky"}', values: '1000x90'}
      - {series: 'gctrace_heap_bytes{instance="a",workload="well"}', values: '100+30x10 400x80'}
      - {series: 'gctrace_heap_limit_bytes{instance="a",workload="well"}', values: '1000x90'}
    alert_rule_test:
      - eval_time: 20m
        alertname: GcMuchCpu
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, workload: busy}
            exp_annotations: {summary: "busy on a spends over 30% of its CPU time on GC"}
      - eval_time: 20m
        alertname: GcStalls
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, workload: busy}
            exp_annotations: {summary: "Threads of busy on a stall on GC for over 100 ms of each second"}
      - eval_time: 20m
        alertname: GcHeapNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, workload: full}
            exp_annotations: {summary: "The heap of full on a stays above 75% of its limit"}
      - eval_time: 60m
        alertname: GcHeapRising
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, workload: leaky}
            exp_annotations: {summary: "The heap of leaky on a keeps rising, and will be near its limit within 4 hours"}

  - name: gctrace itself
    interval: 1m
    input_series:
      - {series: 'gctrace_lost_pauses_total{instance="a"}', values: '0+5x40'}
      - {series: 'gctrace_lost_pauses_total{instance="b"}', values: '7x40'}
      - {series: 'gctrace_processes{instance="a",runtime="ruby",state="refused"}', values: '1x40'}
      - {series: 'gctrace_processes{instance="b",runtime="ruby",state="traced"}', values: '1x40'}
      - {series: 'gctrace_audit_differs{instance="a",workload="shop"}', values: '1x40'}
      - {series: 'gctrace_audit_differs{instance="b",workload="shop"}', values: '0x40'}
      - {series: 'up{job="gctrace",instance="a"}', values: '1x40'}
      - {series: 'up{job="gctrace",instance="b"}', values: '0x40'}
      - {series: 'up{job="agents",instance="c"}', values: '1 1 0x38'}
      - {series: 'gctrace_processes{job="agents",instance="c",runtime="go",state="traced"}', values: '1 1'}
      - {series: 'up{job="database",instance="c"}', values: '0x40'}
    alert_rule_test:
      - eval_time: 20m
        alertname: GctraceLosingPauses
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations: {summary: gctrace on a misses pauses in its histogram; raise --ring-size}
      - eval_time: 35m
        alertname: GctraceCannotTrace
        exp_alerts:
          - exp_labels: {severity: info, instance: a, runtime: ruby, state: refused}
            exp_annotations: {summary: a runs ruby that cannot be traced; gctrace list says why}
      - eval_time: 10m
        alertname: GctraceAuditDiffers
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, workload: shop}
            exp_annotations: {summary: "The GC figures of shop on a are wrong; see gctrace's log"}
      - eval_time: 10m
        alertname: GctraceDown
        exp_alerts:
          - exp_labels: {severity: warning, job: gctrace, instance: b}
            exp_annotations: {summary: gctrace on b does not answer}
          - exp_labels: {severity: warning, job: agents, instance: c}
            exp_annotations: {summary: gctrace on c does not answer}
