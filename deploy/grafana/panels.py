"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models

PROMETHEUS = styles.DataSourceRef("prometheus", "prometheus")
# A query for each legend.
Queries = Mapping[str, str]
# The colour from each value upwards; the first has no lower bound.
Steps = Mapping[float | None, str]

_PLAIN: Steps = {None: "text"}
_LABEL_COLOURS = {"negative": "red", "neutral": "gray", "positive": "blue"}


def figure(
    title: str,
    about: str,
    queries: Queries,
    unit: str = "short",
    steps: Steps = _PLAIN,
    width: int = 4,
) -> stat.Panel:
    """Only the present value, since Grafana shows the last of a range however old it is."""
    colours = [models.Threshold(value, colour) for value, colour in steps.items()]
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(PROMETHEUS)
        .targets([query.instant() for query in _targets(queries)])
        .unit(unit)
        .thresholds(
            dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(colours)
        )
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(styles.BigValueGraphMode.NONE)
        .text_mode(styles.BigValueTextMode.VALUE_AND_NAME)
        .no_value("No live data")
        .span(width)
        .height(4)
    )


def chart(
    title: str,
    about: str,
    queries: Queries,
    unit: str = "short",
    width: int = 8,
    stacked: bool = False,
) -> timeseries.Panel:
    """A gap stays a gap."""
    stacking = styles.StackingMode.NORMAL if stacked else styles.StackingMode.NONE
    panel = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(PROMETHEUS)
        .targets([query.range() for query in _targets(queries)])
        .unit(unit)
        .axis_soft_min(0)
        .span_nulls(False)
        .show_points(styles.VisibilityMode.NEVER)
        .fill_opacity(50 if stacked else 0)
        .stacking(common.StackingConfig().mode(stacking))
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
        .span(width)
        .height(8)
    )
    if "{{label}}" in queries:
        for label, colour in _LABEL_COLOURS.items():
            fixed = models.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})
            panel.override_by_name(label, [fixed])
    return panel


def words(meanings: Mapping[int, str]) -> list[models.ValueMapping]:
    """Show these values as words."""
    results = {str(value): models.ValueMappingResult(text) for value, text in meanings.items()}
    return [models.ValueMap(results)]


def mark(name: str, query: str, text: str, colour: str) -> dashboard.AnnotationQuery:
    """Shades every chart for as long as the query has a result."""
    return (
        dashboard.AnnotationQuery()
        .name(name)
        .datasource(PROMETHEUS)
        .expr(query)
        .step("30s")
        .title_format(text)
        .icon_color(colour)
        .enable(True)
    )


def _targets(queries: Queries) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(chr(ord("A") + place)).legend_format(legend).expr(query)
        for place, (legend, query) in enumerate(queries.items())
    ]
