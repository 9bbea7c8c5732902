# Prometheus alert rules for clinfer. Name this file under `rule_files`, and call the job `clinfer`.
# Replicas report the same alarms, so each rule on those takes the greatest.
groups:
  - name: clinfer
    rules:
      - alert: ClinferAnswersAreWrong
        expr: max by (task, kind) (clinfer_alarms{kind=~"calibration|missed"}) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.task }}: outcomes have raised a {{ $labels.kind }} alarm."
          description: "Run `clinfer monitor {{ $labels.task }}`, and tell the clinical lead."

      - alert: ClinferInputsHaveChanged
        expr: max by (task, kind, field) (clinfer_alarms{kind=~"shift|gaps"}) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.task }}: {{ $labels.field }} has raised a {{ $labels.kind }} alarm."
          description: "Run `clinfer monitor {{ $labels.task }}` for what changed, and what to do."

      - alert: ClinferAlarmsAreNotChecked
        expr: time() - max by (task) (clinfer_alarms_checked_timestamp_seconds) > 7200
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.task }}: its cases have not been checked for two hours."
          description: "See the server's log, or run `clinfer monitor {{ $labels.task }}`."

      - alert: ClinferAnswersAreWithheld
        expr: sum(increase(clinfer_audit_failures_total[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: The audit trail cannot be written, so answers are being refused.
          description: Check the disk or the database. The server's log has the cause.

      - alert: ClinferIsDown
        expr: up{job="clinfer"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped, so no alarm can be seen."
          description: Check that it is running, and that the scraper's key is not revoked.

      # From kube-state-metrics. With no Kubernetes there is no such series, and it stays quiet.
      - alert: ClinferJobIsFailing
        expr: >-
          kube_cronjob_status_last_schedule_time{cronjob=~".*clinfer.*"} unless
          kube_cronjob_status_last_schedule_time <= kube_cronjob_status_last_successful_time
        for: 2h
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cronjob }} has not succeeded since it was last due."
          description: See its last pod's log. The trail may have been changed, or the volume be full.
