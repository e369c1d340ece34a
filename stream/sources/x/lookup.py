"""Looks posts up by id, 100 at a time."""

import functools
import itertools
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from moodwire.posts.wire.fields import Message
from moodwire.stream.sources.retry import Interruption, persist
from moodwire.stream.sources.x.api import PAGE_POSTS, XApi

_MOST_RETRIES = 5
_REASONS = {
    "resource-not-found": "deleted",
    "not-authorized-for-resource": "protected or suspended",
    "resource-unavailable": "unavailable",
}


class Looked(NamedTuple):
    """An id that X answers for in neither way is in `asked` only."""

    asked: Sequence[str]
    found: dict[str, Message]
    withdrawn: dict[str, str]


async def look_up(api: XApi, ids: Sequence[str], name: str) -> AsyncIterator[Looked]:
    """Waits out rate limits. Raises `Interruption` when the budget is spent or X stays down."""
    done = 0
    while done < len(ids):
        request = functools.partial(api.lookup, ids[done : done + PAGE_POSTS])
        keep_trying = functools.partial(_keep_trying, itertools.count(1))
        asked, answer = await persist(name, api.clock, request, keep_trying)
        found = {str(message["data"].get("id")): message for message in answer.messages()}
        reasons = {
            str(error.get("resource_id")): _REASONS.get(str(error.get("type")).rpartition("/")[2])
            for error in answer.errors
        }
        withdrawn = {one: why for one in asked if one not in found and (why := reasons.get(one))}
        yield Looked(asked, found, withdrawn)
        done += len(asked)


def _keep_trying(failures: "itertools.count[int]", interruption: Interruption) -> bool:
    return interruption.reason != "budget" and next(failures) <= _MOST_RETRIES
