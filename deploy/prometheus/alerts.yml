# Each alert has a section in docs/runbook.md and a case in tests/deploy/alerts_test.yml.
# No rule names a job, so they hold however the processes are scraped.
groups:
  - name: moodwire
    rules:
      - alert: MoodwirePartMissing
        expr: >-
          label_replace(absent(moodwire_source_connected), "part", "ingest", "", "")
          or label_replace(absent(moodwire_worker_partitions), "part", "worker", "", "")
          or label_replace(absent(moodwire_monitor_lag_records), "part", "monitor", "", "")
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No {{ $labels.part }} is running."}

      - alert: MoodwireSourceDown
        # Files end by design, and a spent budget has an alert of its own.
        expr: >-
          max by (source) (moodwire_source_connected{source!~"file|x-recheck"}) == 0
          unless on (source) (
            moodwire_source_connected{source=~"x|x-search"}
            and on () moodwire_x_budget_used_posts >= moodwire_x_budget_posts
          )
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Source {{ $labels.source }} is down."}

      - alert: MoodwireSourceSilent
        expr: >-
          sum by (source) (increase(moodwire_source_posts_total[1h])) == 0
          and on (source) moodwire_source_connected > 0
        for: 5h
        labels: {severity: warning}
        annotations: {summary: "Source {{ $labels.source }} is connected, but sends no posts."}

      - alert: MoodwireXBudgetLow
        expr: max(moodwire_x_budget_used_posts / moodwire_x_budget_posts) >= 0.9
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of today's X budget is spent."}

      - alert: MoodwireWorkerStalled
        # The gauge starts again at 0 in a worker that has exited on a stall.
        expr: >-
          time() - (max_over_time(moodwire_worker_last_progress_timestamp_seconds[1h]) > 0) > 60
          and moodwire_worker_last_progress_timestamp_seconds
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "Worker {{ $labels.instance }} makes no progress."}

      - alert: MoodwireWorkersBehind
        expr: sum(moodwire_worker_lag_records) > 10000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanize }} posts wait for the workers."}

      - alert: MoodwireMonitorBehind
        expr: sum(moodwire_monitor_lag_records) > 10000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanize }} results wait for the monitor."}

      - alert: MoodwireDeadLetters
        expr: >-
          sum(increase(moodwire_monitor_records_total{outcome="dead"}[15m]))
          > clamp_min(0.01 * sum(increase(moodwire_monitor_records_total[15m])), 10)
        labels: {severity: warning}
        annotations: {summary: "More than 1% of the records are refused."}

      - alert: MoodwireReloadRefused
        expr: sum by (kind) (increase(moodwire_reloads_total{outcome="refused"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A worker refused the new {{ $labels.kind }}."}

      - alert: MoodwireModelsDiffer
        expr: count(count by (version) (moodwire_model_info)) > 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The workers serve {{ $value }} different models."}

      - alert: MoodwireDrift
        # An incident or a passing topic moves the posts too, but not for hours.
        expr: max by (lang, signal) (moodwire_drift_score) >= 1
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "Posts in {{ $labels.lang }} have drifted from the model: {{ $labels.signal }}."

      - alert: MoodwireWebhookFailing
        # The monitor tries again at least every 5 minutes.
        expr: sum(increase(moodwire_webhook_deliveries_total{outcome="failed"}[6m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "Brand alerts do not reach the webhook."}
