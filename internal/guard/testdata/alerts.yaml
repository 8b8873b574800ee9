# Cases for promtool. Each lists all the alerts that fire, so it also shows that the others do not.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a guard at rest, a dry run and a passing error raise nothing
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_actions_total{job="ops/sparkgap-guard",remedy="reaper",action="delete",dry_run="true",namespace="etl"}'
        values: 0+60x60
      - series: 'sparkgap_guard_oldest_wedged_seconds{job="ops/sparkgap-guard",remedy="reaper"}'
        values: 0x60
      - series: 'sparkgap_guard_ceiling_reached{job="ops/sparkgap-guard",remedy="reaper"}'
        values: 0x60
      - series: 'sparkgap_guard_audit_stalled_seconds{job="ops/sparkgap-guard"}'
        values: 0x60
      - series: 'sparkgap_guard_errors_total{job="ops/sparkgap-guard",remedy="reaper",op="watch"}'
        values: 0x20 3x40
    promql_expr_test:
      - expr: &firing count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 24m
        exp_samples: []
      - expr: *firing
        eval_time: 60m
        exp_samples: []

  - name: sixty deletions a minute
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_actions_total{job="ops/sparkgap-guard",remedy="reaper",action="delete",dry_run="false",namespace="etl"}'
        values: 0+60x60
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="SparkgapActed",namespace="etl"}', value: 1}
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="SparkgapActed",namespace="etl"}', value: 1}

  - name: the only deletion in a namespace
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_actions_total{job="ops/sparkgap-guard",remedy="reaper",action="delete",dry_run="false",namespace="ml"}'
        values: _x20 1x40
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples: []
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="SparkgapActed",namespace="ml"}', value: 1}
      - expr: *firing
        eval_time: 35m
        exp_samples: []

  - name: a missed scrape is no new deletion
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_actions_total{job="ops/sparkgap-guard",remedy="reaper",action="delete",dry_run="false",namespace="ml"}'
        values: 1x20 stale _x2 1x30
    promql_expr_test:
      - expr: *firing
        eval_time: 32m
        exp_samples: []

  - name: the ceiling, also while it opens for one action at a time
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_ceiling_reached{job="ops/sparkgap-guard",remedy="reaper"}'
        values: 0x9 1 0 1 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="SparkgapCeilingReached"}', value: 1}
      - expr: *firing
        eval_time: 30m
        exp_samples: []

  - name: a stalled audit
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_audit_stalled_seconds{job="ops/sparkgap-guard"}'
        values: 0 0 45 0
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="SparkgapAuditStalled"}', value: 1}
      - expr: *firing
        eval_time: 3m
        exp_samples: []

  - name: a backlog
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_rate_limited_total{job="ops/sparkgap-guard",remedy="reaper",namespace="etl"}'
        values: _x5 200x30
      - series: 'sparkgap_guard_oldest_wedged_seconds{job="ops/sparkgap-guard",remedy="reaper"}'
        values: 0x5 60+60x30
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="SparkgapRateLimited",namespace="etl"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SparkgapWedgedPastSLO"}', value: 1}

  - name: errors that last
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x70
      - series: 'sparkgap_guard_errors_total{job="ops/sparkgap-guard",remedy="reaper",op="read",namespace="etl"}'
        values: 1+2x30
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="SparkgapErrors"}', value: 1}

  - name: no leader
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="ops/sparkgap-guard"}'
        values: 1x9 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="SparkgapNotRunning"}', value: 1}
