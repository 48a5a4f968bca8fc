# Every node reports the same experiments, so `max by` keeps that to one alert.

groups:
  - name: tiebreak-rollout
    rules:
      - alert: TiebreakExperimentShouldAbort
        expr: >-
          max by (experiment) (tiebreak_experiment_verdict{verdict="abort"}) == 1
          unless on (experiment) tiebreak_experiment_status{status="aborted"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.experiment }} has the verdict abort"
          description: Roll it back, and then set its status to aborted.

      - alert: TiebreakExperimentReadyToPromote
        expr: >-
          max by (experiment) (tiebreak_experiment_verdict{verdict="promote"}) == 1
          unless on (experiment) tiebreak_experiment_status{status="complete"} == 1
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.experiment }} has the verdict promote"
          description: Ship it, and then set its status to complete.

      - alert: TiebreakRunningExperimentIsSilent
        expr: >-
          max by (experiment) (
            changes(tiebreak_experiment_requests[3d]) + changes(tiebreak_experiment_events[3d])
          ) == 0
          and on (experiment) tiebreak_experiment_status{status="running"} == 1
          and on (experiment) tiebreak_experiment_status{status="running"} offset 3d == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.experiment }} is running, and has had no data for 3 days"
          description: Data health says who has gone quiet.

  - name: tiebreak-service
    rules:
      - alert: TiebreakDown
        expr: up{job="tiebreak"} == 0 or absent(up{job="tiebreak"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Tiebreak {{ $labels.instance }} cannot be scraped
          description: It is down, or it refuses Prometheus's token. It sends no alerts of its own while it is down.

      - alert: TiebreakVerdictsUnavailable
        expr: tiebreak_verdicts_available == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Tiebreak {{ $labels.instance }} cannot give verdicts
          description: An abort would go unseen. Check that it can reach its store.

      - alert: TiebreakFiguresAreStale
        expr: tiebreak_refresh_age_seconds > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The figures of {{ $labels.instance }} are {{ $value | humanizeDuration }} old
          description: Its refresh fails or cannot keep up. The log names the cause.

      - alert: TiebreakJobIsFailing
        expr: max by (job_name) (tiebreak_job_failing) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Tiebreak's {{ $labels.job_name }} job keeps failing
          description: Data health and the log name the cause.

      # A node's first pull can end before its first scrape, so a young series counts from zero.
      - alert: TiebreakRejectsRecords
        expr: >-
          sum by (door) (
            (tiebreak_records_rejected_total unless tiebreak_records_rejected_total offset 1h)
            or increase(tiebreak_records_rejected_total[1h])
          ) > 10 + 0.01 * sum by (door) (
            (tiebreak_records_accepted_total unless tiebreak_records_accepted_total offset 1h)
            or increase(tiebreak_records_accepted_total[1h])
          )
        labels:
          severity: warning
        annotations:
          summary: '{{ $value | printf "%.0f" }} records from {{ $labels.door }} were rejected in an hour'
          description: "`tiebreak quarantine` lists each with its cause."
