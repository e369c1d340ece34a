"""Keeps X's stream rules equal to the brands. Rules that others made are left alone."""

import logging
from typing import Any

from moodwire.posts.brands import Brands
from moodwire.posts.errors import MoodwireError
from moodwire.stream.sources.x.api import InvalidRequestError, XApi

log = logging.getLogger(__name__)

_OUR_TAG = "moodwire:"
_LONGEST_RULE = 1_024
_MOST_RULES = 1_000


def checked_rules(brands: Brands, source: str, longest: int = _LONGEST_RULE) -> dict[str, str]:
    """Each distinct rule, with the name of a brand that has it."""
    if not brands:
        raise MoodwireError(f"{source} needs something to look for; add --brand 'NAME=QUERY'")
    names = {rule: name for name, rule in brands.rules().items()}
    for rule, name in names.items():
        if len(rule) > longest:
            raise MoodwireError(
                f"the rule of brand {name} is too long: it has {len(rule):,} characters, "
                f"and {source} takes {longest:,}; shorten its query"
            )
    return names


async def sync_rules(api: XApi, brands: Brands) -> None:
    """Raises `MoodwireError`, naming the brand, if X refuses a rule."""
    wanted = checked_rules(brands, "x") if brands else {}
    held = await api.rules()
    stale = [rule["id"] for rule in held if _is_ours(rule) and rule.get("value") not in wanted]
    if others := [rule for rule in held if not _is_ours(rule) and rule.get("value") not in wanted]:
        log.warning(
            "x: this app has %d rules that are not Moodwire's; their posts also use the budget",
            len(others),
        )
    missing = _missing(wanted, held)
    if stale and len(held) + len(missing) > _MOST_RULES:
        await api.delete_rules(stale)
        stale = []
    # Where there is room, adding comes first, so that a refused edit leaves the old rule at work.
    if missing:
        await _add(api, missing)
    if stale:
        await api.delete_rules(stale)


async def _add(api: XApi, missing: dict[str, str]) -> None:
    try:
        answer = await api.add_rules({rule: _OUR_TAG + name for rule, name in missing.items()})
        errors = answer.errors
    except InvalidRequestError as error:
        errors = [{"detail": str(error)}]
    # X reports a refusal as a success, and one bad rule may void the rest, so read them back.
    if errors and (absent := _missing(missing, await api.rules())):
        faults = [error for error in errors if error.get("title") != "DuplicateRule"] or errors
        fault = next((error for error in faults if error.get("value") in absent), faults[0])
        rule = fault["value"] if fault.get("value") in absent else next(iter(absent))
        details = fault.get("details") or [fault.get("detail")]
        reason = ": ".join(str(part) for part in [fault.get("title"), *details] if part)
        raise MoodwireError(
            f"X refused the rule of brand {absent[rule]}, {api.quoted(rule)!r}: "
            f"{api.quoted(reason)}; change its query"
        )


def _missing(wanted: dict[str, str], held: list[dict[str, Any]]) -> dict[str, str]:
    values = {rule.get("value") for rule in held}
    return {rule: name for rule, name in wanted.items() if rule not in values}


def _is_ours(rule: dict[str, Any]) -> bool:
    return str(rule.get("tag")).startswith(_OUR_TAG)
