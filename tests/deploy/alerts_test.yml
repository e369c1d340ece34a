# For `promtool test rules`.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy system raises nothing
    interval: 1m
    input_series:
      - {series: 'moodwire_source_connected{source="x"}', values: 1x400}
      - {series: 'moodwire_source_connected{source="file"}', values: 0x400}
      - {series: 'moodwire_source_posts_total{source="x"}', values: 0+1x400}
      - {series: 'moodwire_source_posts_total{source="file"}', values: 9x400}
      - {series: moodwire_x_budget_posts, values: 1000x400}
      - {series: moodwire_x_budget_used_posts, values: 0+1x400}
      - {series: moodwire_worker_partitions, values: 4x400}
      - {series: moodwire_worker_lag_records, values: 0 50000x5 20x394}
      - {series: moodwire_worker_last_progress_timestamp_seconds, values: 0+60x400}
      - {series: moodwire_monitor_lag_records, values: 0x400}
      - {series: 'moodwire_monitor_records_total{outcome="stored"}', values: 0+1x400}
      - {series: 'moodwire_monitor_records_total{outcome="dead"}', values: 0x20 3x380}
      - {series: 'moodwire_model_info{version="a"}', values: 1x10 stale}
      - {series: 'moodwire_model_info{version="b"}', values: _x9 1x391}
      - {series: 'moodwire_reloads_total{kind="model",outcome="loaded"}', values: 0x8 1x392}
      - {series: 'moodwire_webhook_deliveries_total{outcome="failed"}', values: 0x20 2x380}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[400m])', eval_time: 400m}

  - name: the last worker goes
    interval: 1m
    input_series:
      - {series: 'moodwire_source_connected{source="x"}', values: 1x10}
      - {series: moodwire_monitor_lag_records, values: 0x10}
      - {series: moodwire_worker_partitions, values: 4 4 stale}
      - {series: moodwire_worker_last_progress_timestamp_seconds, values: 1 60 stale}
    alert_rule_test:
      - {alertname: MoodwirePartMissing, eval_time: 3m}
      - {alertname: MoodwireWorkerStalled, eval_time: 5m}
      - alertname: MoodwirePartMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, part: worker}
            exp_annotations: {summary: No worker is running.}

  - name: one source is down, and another has spent its budget
    interval: 1m
    input_series:
      - {series: 'moodwire_source_connected{source="bluesky"}', values: 1 0x10}
      - {series: 'moodwire_source_connected{source="x"}', values: 1 0x10}
      - {series: moodwire_x_budget_posts, values: 100x10}
      - {series: moodwire_x_budget_used_posts, values: 80 100x10}
    alert_rule_test:
      - {alertname: MoodwireSourceDown, eval_time: 5m}
      - alertname: MoodwireSourceDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, source: bluesky}
            exp_annotations: {summary: Source bluesky is down.}
      - alertname: MoodwireXBudgetLow
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 100% of today's X budget is spent.}

  - name: a connected source falls silent
    interval: 1m
    input_series:
      - {series: 'moodwire_source_connected{source="x"}', values: 1x400}
      - {series: 'moodwire_source_posts_total{source="x"}', values: 0 5x400}
    alert_rule_test:
      - {alertname: MoodwireSourceSilent, eval_time: 350m}
      - alertname: MoodwireSourceSilent
        eval_time: 370m
        exp_alerts:
          - exp_labels: {severity: warning, source: x}
            exp_annotations: {summary: "Source x is connected, but sends no posts."}

  - name: one worker stalls and restarts in vain, while another is starting
    interval: 1m
    input_series:
      - series: 'moodwire_worker_last_progress_timestamp_seconds{instance="stuck"}'
        values: 0 60 60 0 0 0
      - series: 'moodwire_worker_last_progress_timestamp_seconds{instance="new"}'
        values: _ _ _ 0 0 300
    alert_rule_test:
      - alertname: MoodwireWorkerStalled
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: stuck}
            exp_annotations: {summary: Worker stuck makes no progress.}

  - name: backlogs last
    interval: 1m
    input_series:
      - {series: 'moodwire_worker_lag_records{instance="a"}', values: 6000x12}
      - {series: 'moodwire_worker_lag_records{instance="b"}', values: 6000x12}
      - {series: moodwire_monitor_lag_records, values: 20000x12}
    alert_rule_test:
      - alertname: MoodwireWorkersBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 12k posts wait for the workers.}
      - alertname: MoodwireMonitorBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 20k results wait for the monitor.}

  - name: a producer sends bad records
    interval: 1m
    input_series:
      - {series: 'moodwire_monitor_records_total{outcome="stored"}', values: 0+1000x30}
      - {series: 'moodwire_monitor_records_total{outcome="dead"}', values: 0+5x15 125+50x14}
    alert_rule_test:
      - {alertname: MoodwireDeadLetters, eval_time: 15m}
      - alertname: MoodwireDeadLetters
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: More than 1% of the records are refused.}

  - name: one worker refuses a model that the other takes
    interval: 1m
    input_series:
      - {series: 'moodwire_reloads_total{kind="model",outcome="refused"}', values: 0 1x10}
      - {series: 'moodwire_model_info{instance="a",version="old"}', values: 1x10}
      - {series: 'moodwire_model_info{instance="b",version="new"}', values: _ 1x10}
    alert_rule_test:
      - alertname: MoodwireReloadRefused
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, kind: model}
            exp_annotations: {summary: A worker refused the new model.}
      - alertname: MoodwireModelsDiffer
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The workers serve 2 different models.}

  - name: new slang stays, and an incident passes
    interval: 1m
    input_series:
      - {series: 'moodwire_drift_score{lang="en",signal="unfamiliar_words"}', values: 1.4x200}
      - {series: 'moodwire_drift_score{lang="nl",signal="label_mix"}', values: 0.2x99 1.1x100}
    alert_rule_test:
      - alertname: MoodwireDrift
        eval_time: 190m
        exp_alerts:
          - exp_labels: {severity: warning, lang: en, signal: unfamiliar_words}
            exp_annotations: {summary: "Posts in en have drifted from the model: unfamiliar_words."}

  - name: the webhook fails at the slowest rate of retries
    interval: 1m
    input_series:
      - series: 'moodwire_webhook_deliveries_total{outcome="failed"}'
        values: 0 1x4 2x4 3x4 4x4
    alert_rule_test:
      - alertname: MoodwireWebhookFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Brand alerts do not reach the webhook.}
