"""Writes the dashboards. Run `python -m deploy.grafana.generate` after a change."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from grafana_foundation_sdk.builders import dashboard, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models

from deploy.grafana.panels import PROMETHEUS, chart, figure, mark, words

Rows = Mapping[str, Sequence[stat.Panel | timeseries.Panel]]

# A source whose process has gone is down too. After an hour no mood of its posts is left.
SOURCES_UP = (
    "clamp_max(max by (source) "
    "(moodwire_source_connected or 0 * last_over_time(moodwire_source_connected[1h])), 1)"
)
OUTAGE = f"(max({SOURCES_UP}) == 0 or absent(moodwire_worker_partitions))"
MODELS = "count by (version) (moodwire_model_info)"
BRAND = 'brand=~"$brand"'


def live(query: str) -> str:
    """Blank in an outage, when the last hour's figure would pass for a steady mood."""
    return f"({query}) unless on () {OUTAGE}"


def rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(moodwire_{counter}[$__rate_interval]))"


def gained(counter: str) -> str:
    """In the time shown. `increase` alone misses what a new counter held at its first scrape."""
    rise = f"increase({counter}[$__range])"
    first = f"min_over_time({counter}[$__range]) unless {counter} offset $__range"
    return f"{rise} + ({first}) or {rise}"


def quantile(share: float, histogram: str, by: str = "") -> str:
    buckets = rate(f"{histogram}_bucket", f"le, {by}" if by else "le")
    return f"histogram_quantile({share}, {buckets})"


def last_hour(categories: str) -> str:
    return f'sum by (brand) (moodwire_brand_hour_posts{{{BRAND}, category=~"{categories}"}})'


def source_figures() -> list[stat.Panel]:
    last_post = "max_over_time(moodwire_source_last_post_timestamp_seconds[7d])"
    return [
        figure(
            "Sources",
            "Whether each source is being read.",
            {"{{source}}": SOURCES_UP},
            steps={None: "red", 1: "green"},
        ).mappings(words({0: "DOWN", 1: "up"})),
        figure(
            "Last post",
            "When each source last sent a post.",
            {"{{source}}": f"1000 * max by (source) ({last_post} > 0)"},
            "dateTimeAsLocalNoDateIfToday",
        ),
    ]


def brand_sentiment() -> Rows:
    net = {"{{brand}}": live(f"max by (brand) (moodwire_brand_net_sentiment{{{BRAND}}})")}
    about_net = "(Positive - negative) / labelled posts, over the last hour. Blank in an outage."
    alerts = gained(f"moodwire_brand_alerts_total{{{BRAND}}}")
    negative = f"{last_hour('negative')} / {last_hour('negative|neutral|positive')}"
    voice = f"max by (brand) (moodwire_brand_share_of_voice{{{BRAND}}})"
    posts = f"brand_posts_total{{{BRAND}}}"
    return {
        "Now": [
            *source_figures(),
            figure(
                "Net sentiment",
                about_net,
                net,
                "percentunit",
                {None: "red", -0.1: "text", 0.1: "blue"},
                width=10,
            ).decimals(0),
            figure(
                "Brand alerts",
                "Raised in the time shown. The console has their terms and posts.",
                {"{{brand}}": f"round(sum by (brand) ({alerts}))"},
                steps={None: "text", 1: "red"},
                width=6,
            ),
        ],
        "Mood": [
            chart("Net sentiment, hourly", about_net, net, "percentunit", width=12),
            chart(
                "Negative share, hourly",
                "Negative / labelled posts, over the last hour. Blank in an outage.",
                {"{{brand}}": live(negative)},
                "percentunit",
                width=12,
            ),
        ],
        "Volume": [
            chart(
                "Posts a minute by brand",
                "Labelled posts, by when they were stored, each id once.",
                {"{{brand}}": f"60 * {rate(posts, 'brand')}"},
                width=12,
            ),
            chart(
                "Posts a minute by label",
                "The chosen brands together.",
                {"{{label}}": f"60 * {rate(posts, 'label')}"},
                width=12,
                stacked=True,
            ),
            chart(
                "Share of voice, hourly",
                "A brand's original posts / those of all brands. Blank in an outage.",
                {"{{brand}}": live(voice)},
                "percentunit",
                width=12,
                stacked=True,
            ),
            chart(
                "Reposts and copies, hourly",
                "They count in no sentiment figure. A rise in copies is a campaign.",
                {"{{brand}} reposts": last_hour("repost"), "{{brand}} copies": last_hour("copy")},
                width=12,
            ),
        ],
    }


def pipeline_health() -> Rows:
    lag = {
        "workers": "sum(moodwire_worker_lag_records)",
        "monitor": "sum(moodwire_monitor_lag_records)",
    }
    about_lag = "Records that wait in Kafka."
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    none = 'label_replace(vector(0), "alertname", "firing", "", "")'
    return {
        "Now": [
            figure(
                "Alerts firing",
                "Each has a section in docs/runbook.md.",
                {"{{alertname}}": f"{firing} or on () {none}"},
                steps={None: "green", 1: "red"},
            ),
            *source_figures(),
            figure(
                "Running",
                "Processes that answer Prometheus.",
                {
                    "workers": "count(moodwire_worker_partitions) or vector(0)",
                    "monitor": "count(moodwire_monitor_lag_records) or vector(0)",
                },
                steps={None: "red", 1: "green"},
            ),
            figure("Waiting", about_lag, lag, steps={None: "green", 10_000: "red"}),
            figure("Model", "Workers that serve each version.", {"{{version}}": MODELS}),
        ],
        "Flow": [
            chart(
                "Posts a second",
                "Scored and skipped should add up to what is ingested.",
                {
                    "ingested": rate("source_posts_total"),
                    "scored": rate("posts_scored_total"),
                    "skipped": rate("posts_skipped_total"),
                },
            ),
            chart("Lag", about_lag, lag),
            chart(
                "Delay",
                "From a post's record on tweets.raw to the delivery of its result.",
                {f"p{p}": quantile(p / 100, "post_age_seconds") for p in (50, 99)},
                "s",
            ),
        ],
        "Failures": [
            chart(
                "Disconnects a minute",
                "Connections that a source lost, or was refused.",
                {"{{reason}}": f"60 * {rate('source_disconnects_total', 'reason')}"},
            ),
            chart(
                "Refused records a minute",
                "By a source or by a worker. The monitor keeps the dead letters.",
                {
                    "source: {{reason}}": f"60 * {rate('source_dropped_total', 'reason')}",
                    "worker: {{reason}}": f"60 * {rate('posts_dead_total', 'reason')}",
                },
            ),
            chart(
                "Reloads and webhook calls a minute",
                "After a refused reload, the old model or brands go on.",
                {
                    "{{kind}} {{outcome}}": f"60 * {rate('reloads_total', 'kind, outcome')}",
                    "webhook {{outcome}}": f"60 * {rate('webhook_deliveries_total', 'outcome')}",
                },
            ),
        ],
        "Scoring": [
            chart(
                "Posts a second by language",
                "And those that got no label, by reason.",
                {
                    "{{lang}}": rate("posts_scored_total", "lang"),
                    "{{reason}}": rate("posts_skipped_total", "reason"),
                },
                stacked=True,
            ),
            chart(
                "Time per stage",
                "The 99th percentile for a batch.",
                {"{{stage}}": quantile(0.99, "stage_seconds", "stage")},
                "s",
            ),
            chart(
                "Batch size",
                "Batches fill as the workers fall behind.",
                {"mean": f"{rate('batch_size_posts_sum')} / {rate('batch_size_posts_count')}"},
            ),
        ],
        "Drift": [
            chart(
                "Drift",
                "The newest posts against the serving model's training profile. From 1 up, label "
                "some on the console's Review page and retrain.",
                {"{{lang}} {{signal}}": "max by (lang, signal) (moodwire_drift_score)"},
                width=12,
            ),
            chart(
                "Unfamiliar words and confidence",
                "The share of words that the model does not know whole, and its mean confidence.",
                {
                    "{{lang}} {{signal}}": "max by (lang, signal) "
                    '(moodwire_drift_value{signal=~"unfamiliar_words|confidence"})'
                },
                "percentunit",
                width=12,
            ),
        ],
        "Resources": [
            chart(
                "CPU",
                "A worker near 100% needs another beside it.",
                {"{{job}} {{instance}}": rate("process_cpu_seconds_total", "job, instance")},
                "percentunit",
            ),
            chart(
                "Memory and disk",
                "Each process's resident memory, and the monitor's store.",
                {
                    "{{job}} {{instance}}": "moodwire_process_resident_memory_bytes",
                    "store": "sum(moodwire_monitor_store_bytes)",
                },
                "bytes",
            ),
            chart(
                "X budget spent",
                "Of this UTC day's. At 100% the X sources pause.",
                {"spent": "max(moodwire_x_budget_used_posts / moodwire_x_budget_posts)"},
                "percentunit",
            ).no_value("No X source"),
        ],
    }


def assemble(title: str, rows: Rows) -> dashboard.Dashboard:
    earlier = "count by (version) (moodwire_model_info offset 1m)"
    board = (
        dashboard.Dashboard(title)
        .uid("moodwire-" + title.lower().replace(" ", "-"))
        .tags(["moodwire"])
        .time("now-3h", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(
            dashboard.DashboardLink("Moodwire")
            .type(models.DashboardLinkType.DASHBOARDS)
            .tags(["moodwire"])
            .keep_time(True)
        )
        .annotation(mark("Source down", f"1 - {SOURCES_UP} > 0", "{{source}} is down", "red"))
        .annotation(mark("New model", f"{MODELS} unless {earlier}", "Model {{version}}", "purple"))
    )
    ids = itertools.count(1)
    for name, panels in rows.items():
        board.with_row(dashboard.Row(name).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return board


def files() -> dict[Path, str]:
    brands = (
        dashboard.QueryVariable("brand")
        .label("Brand")
        .datasource(PROMETHEUS)
        .query("label_values(moodwire_brand_posts_total, brand)")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .current(models.VariableOption(True, "All", "$__all"))
    )
    boards = {
        "brand-sentiment": assemble("Brand sentiment", brand_sentiment()).with_variable(brands),
        "pipeline-health": assemble("Pipeline health", pipeline_health()),
    }
    folder, encode = Path(__file__).with_name("dashboards"), JSONEncoder(indent=1).encode
    return {folder / f"{name}.json": encode(board.build()) + "\n" for name, board in boards.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
