# SPDX-License-Identifier: GPL-3.0-or-later
# Run with: promtool test rules slurm-calendar.test.yml
rule_files: [slurm-calendar.rules.yml]

tests:
  - name: a restart is no outage
    interval: 1m
    input_series:
      - {series: 'up{job="slurmcald"}', values: '1 0 0 1x6 0x10'}
    alert_rule_test:
      - {alertname: CalendarDaemonDown, eval_time: 3m}
      - alertname: CalendarDaemonDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: slurmcald}
            exp_annotations:
              summary: slurmcald is down, so no booking starts, and no VM is replaced

  - name: a daemon that nobody scrapes counts as down
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: '1x10'}
    alert_rule_test:
      - {alertname: CalendarDaemonDown, eval_time: 4m}
      - alertname: CalendarDaemonDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: slurmcald}
            exp_annotations:
              summary: slurmcald is down, so no booking starts, and no VM is replaced

  - name: slurmctld gets five minutes
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_ready', values: '0x10'}
    alert_rule_test:
      - {alertname: CalendarNotReady, eval_time: 4m}
      - alertname: CalendarNotReady
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: slurmcald has not reached slurmctld since it started

  - name: nodes get half an hour to boot
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_paid_nodes{partition="a3"}', values: '16x40'}
      - {series: 'slurm_calendar_serving_nodes{partition="a3"}', values: '0x9 15x30'}
      - {series: 'slurm_calendar_paid_nodes{partition="h4d"}', values: '4x40'}
      - {series: 'slurm_calendar_serving_nodes{partition="h4d"}', values: '0x9 4x30'}
    alert_rule_test:
      - {alertname: CalendarPaidNodesMissing, eval_time: 29m}
      - alertname: CalendarPaidNodesMissing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: critical, partition: a3}
            exp_annotations:
              summary: 1 paid nodes of a3 cannot run jobs

  - name: a gap between jobs is not idleness
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_idle_paid_nodes{partition="a3"}', values: '16x59 0 16x130'}
    alert_rule_test:
      - {alertname: CalendarPaidNodesIdle, eval_time: 150m}
      - alertname: CalendarPaidNodesIdle
        eval_time: 185m
        exp_alerts:
          - exp_labels: {severity: warning, partition: a3}
            exp_annotations:
              summary: 16 paid nodes of a3 run no job

  - name: the age of the last listing
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_reconcile_age_seconds', values: '0+60x200'}
    alert_rule_test:
      - {alertname: CalendarReconcileStale, eval_time: 180m}
      - alertname: CalendarReconcileStale
        eval_time: 190m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: slurmcald has had no whole listing from Google for three hours

  - name: a few errors are normal
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_api_calls_total', values: '0+10x120'}
      - {series: 'slurm_calendar_api_errors_total', values: '0+1x59 60+9x60'}
    alert_rule_test:
      - {alertname: CalendarApiErrors, eval_time: 59m}
      - alertname: CalendarApiErrors
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Most of slurmcald's calls to Google fail

  - name: Google gets an hour
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_bookings{state="REQUESTING"}', values: '1x70'}
      - {series: 'slurm_calendar_bookings{state="BOOKED"}', values: '3x70'}
    alert_rule_test:
      - {alertname: CalendarPurchaseStuck, eval_time: 59m}
      - alertname: CalendarPurchaseStuck
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, state: REQUESTING}
            exp_annotations:
              summary: A purchase has had no answer for an hour

  - name: approvers get half a day
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_bookings{state="NEEDS_APPROVAL"}', values: '1x730'}
    alert_rule_test:
      - {alertname: CalendarApprovalWaiting, eval_time: 719m}
      - alertname: CalendarApprovalWaiting
        eval_time: 721m
        exp_alerts:
          - exp_labels: {severity: info, state: NEEDS_APPROVAL}
            exp_annotations:
              summary: A booking has waited 12 hours for approval

  - name: nine tenths of the budget
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_month_money{currency="USD"}', values: '170000 190000'}
      - {series: 'slurm_calendar_month_budget_money{currency="USD"}', values: '200000x1'}
    alert_rule_test:
      - {alertname: CalendarBudgetNearlyUsed, eval_time: 0m}
      - alertname: CalendarBudgetNearlyUsed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: info, currency: USD}
            exp_annotations:
              summary: Over 90% of this month's budget is booked

  - name: one channel fails
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_notice_age_seconds{channel="mail"}', values: '0+60x40'}
      - {series: 'slurm_calendar_notice_age_seconds{channel="program"}', values: '0x40'}
    alert_rule_test:
      - {alertname: CalendarNoticesStuck, eval_time: 30m}
      - alertname: CalendarNoticesStuck
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: warning, channel: mail}
            exp_annotations:
              summary: Notices by mail are not going out

  - name: a clock that is behind
    interval: 1m
    input_series:
      - {series: 'slurm_calendar_clock_skew_seconds', values: '-5x19 -90x20'}
    alert_rule_test:
      - {alertname: CalendarClockSkew, eval_time: 19m}
      - alertname: CalendarClockSkew
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The controller's clock is over a minute from Google's
