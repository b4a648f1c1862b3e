# For `promtool test rules`: a crash warns, restarts every few minutes are critical, and an upgrade is neither.
rule_files: [../../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="filprove", instance="upgraded"}', values: 1+0x14 _ 960+0x14}
      - {series: 'filprove_prover_restarts_total{instance="upgraded"}', values: 2+0x14 _ 0+0x14}

      - {series: 'process_start_time_seconds{job="filprove", instance="crashed once"}', values: 1+0x14 900+0x15}
      - {series: 'filprove_prover_restarts_total{instance="crashed once"}', values: 0+0x14 1+0x15}

      - {series: 'process_start_time_seconds{job="filprove", instance="keeps crashing"}', values: 1+0x15 960+0x4 1260+0x4 1560+0x4}
      - {series: 'filprove_prover_restarts_total{instance="keeps crashing"}', values: 0+0x15 1+0x4 2+0x4 3+0x4}

      - {series: 'process_start_time_seconds{job="filprove", instance="keeps being killed"}', values: 1+0x15 _ 990+0x3 _ 1290+0x3 _ 1590+0x3}
      - {series: 'filprove_prover_restarts_total{instance="keeps being killed"}', values: 0+0x30}

      - {series: 'process_start_time_seconds{job="curio", instance="another program"}', values: 0+60x30}
    promql_expr_test:
      - expr: count by (instance, severity) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{instance="crashed once", severity="warning"}', value: 1}
          - {labels: '{instance="keeps crashing", severity="warning"}', value: 1}
          - {labels: '{instance="keeps crashing", severity="critical"}', value: 1}
          - {labels: '{instance="keeps being killed", severity="critical"}', value: 1}
