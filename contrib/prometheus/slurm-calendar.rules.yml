# SPDX-License-Identifier: GPL-3.0-or-later
# Alerts for slurmcald, scraped as job="slurmcald". doc/monitoring.md says what to do about each.
groups:
  - name: slurm-calendar
    rules:
      - alert: CalendarDaemonDown
        expr: up{job="slurmcald"} == 0 or absent(up{job="slurmcald"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: slurmcald is down, so no booking starts, and no VM is replaced

      - alert: CalendarNotReady
        expr: slurm_calendar_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: slurmcald has not reached slurmctld since it started

      - alert: CalendarPaidNodesMissing
        expr: slurm_calendar_paid_nodes - slurm_calendar_serving_nodes > 0
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} paid nodes of {{ $labels.partition }} cannot run jobs"

      - alert: CalendarPaidNodesIdle
        expr: slurm_calendar_idle_paid_nodes > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} paid nodes of {{ $labels.partition }} run no job"

      - alert: CalendarReconcileStale
        expr: slurm_calendar_reconcile_age_seconds > 3 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: slurmcald has had no whole listing from Google for three hours

      - alert: CalendarApiErrors
        expr: >
          increase(slurm_calendar_api_errors_total[30m]) >= 5 and
          increase(slurm_calendar_api_errors_total[30m])
            / increase(slurm_calendar_api_calls_total[30m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most of slurmcald's calls to Google fail

      - alert: CalendarPurchaseStuck
        expr: slurm_calendar_bookings{state="REQUESTING"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A purchase has had no answer for an hour

      - alert: CalendarApprovalWaiting
        expr: slurm_calendar_bookings{state="NEEDS_APPROVAL"} > 0
        for: 12h
        labels: {severity: info}
        annotations:
          summary: A booking has waited 12 hours for approval

      - alert: CalendarBudgetNearlyUsed
        expr: slurm_calendar_month_money > 0.9 * slurm_calendar_month_budget_money
        labels: {severity: info}
        annotations:
          summary: Over 90% of this month's budget is booked

      - alert: CalendarNoticesStuck
        expr: slurm_calendar_notice_age_seconds > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Notices by {{ $labels.channel }} are not going out"

      - alert: CalendarClockSkew
        expr: abs(slurm_calendar_clock_skew_seconds) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The controller's clock is over a minute from Google's
