"""The `x-recheck:PATH` source: X's stream reports no deletes, so this asks about a list of ids."""

import hashlib
import logging
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from moodwire.posts.errors import MoodwireError
from moodwire.posts.files.settings import ReadSettings
from moodwire.posts.record import Deletion
from moodwire.stream.sources.base import Context
from moodwire.stream.sources.outlet import Outlet
from moodwire.stream.sources.positions import PositionFile
from moodwire.stream.sources.retry import Interruption
from moodwire.stream.sources.x.api import XApi
from moodwire.stream.sources.x.budget import cost
from moodwire.stream.sources.x.id_list import read_ids
from moodwire.stream.sources.x.lookup import look_up

log = logging.getLogger(__name__)


class RecheckPosition(Struct):
    """Ids are checked from low to high, so the position still holds when the list has changed."""

    checked_up_to: str | None = None


class RecheckSource:
    def __init__(self, context: Context, api: XApi, path: Path, options: ReadSettings) -> None:
        self._clock = context.clock
        self._api = api
        digest = hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]
        self._file = PositionFile(context.data_dir, f"x-recheck-{digest}")
        position = self._file.load(RecheckPosition) or RecheckPosition()
        ids = sorted(read_ids(path, options), key=int)
        self._ids = [one for one in ids if int(one) > int(position.checked_up_to or -1)] or ids

    async def run(self, outlet: Outlet) -> None:
        total, checked, withdrawn, unanswered = len(self._ids), 0, 0, 0
        log.info("Rechecking %s ids, which costs at most %s", f"{total:,}", cost(total))
        try:
            async for looked in look_up(self._api, self._ids, outlet.name):
                outlet.connected()
                now = datetime.fromtimestamp(self._clock.now(), UTC)
                checked += len(looked.asked)
                outlet.progress = checked / total
                withdrawn += len(looked.withdrawn)
                unanswered += len({*looked.asked} - {*looked.found, *looked.withdrawn})
                await outlet.put(
                    deletions=[Deletion(one, "x", now) for one in looked.withdrawn],
                    position=self._file.at(
                        RecheckPosition(looked.asked[-1] if checked < total else None)
                    ),
                )
        except Interruption as error:
            raise MoodwireError(
                f"{total - checked:,} ids are still to check: {error}; run it again to go on"
            ) from None
        finally:
            log.info("Checked %d ids; X has withdrawn %d", checked, withdrawn)
            if unanswered:
                log.warning("X gave no answer for %d ids; they count as not withdrawn", unanswered)
