"""Takes labels into the store, and has the stored posts and their charts follow."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from moodwire.posts.errors import MoodwireError
from moodwire.posts.record import Label, Scored
from moodwire.stream.monitor import ledger, namesakes
from moodwire.stream.monitor.database import among, transaction
from moodwire.stream.monitor.labels import cases
from moodwire.stream.monitor.labels.cases import WHOLE_POST, Case, key_of
from moodwire.stream.monitor.store import Store

Outcome = Literal["new", "changed", "unchanged", "outdated", "gone", "rounded"]

LONGEST_NAME = 60


class Ballot(Struct, kw_only=True):
    """No label withdraws the labeller's vote. `post` serves if the store does not hold it."""

    id: str
    digest: str
    labeller: str
    label: Label | None
    time: int
    towards: str = WHOLE_POST
    set_aside: bool = False
    firm: bool = False
    post: Scored | None = None


def labeller_named(typed: str) -> str:
    """`Anna` and `anna ` are one person, who has one vote."""
    name = " ".join(typed.lower().split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise MoodwireError(f"a labeller's name is 1 to {LONGEST_NAME} printable characters")
    return name


def cast(store: Store, ballots: Sequence[Ballot]) -> Counter[Outcome]:
    """All in one transaction, so the monitor waits for it: keep the list short."""
    # A row's own `ID~hash` counts too, as its words may have been retyped since.
    spellings = [
        namesakes.spellings(ballot.id, ballot.digest) | ({ballot.post.id} if ballot.post else set())
        for ballot in ballots
    ]
    db, ids = store.db, list(set[str]().union(*spellings))
    outcomes: Counter[Outcome] = Counter()
    with transaction(db):
        deleted = {id_ for (id_,) in among(db, "SELECT id FROM deletions WHERE id IN ({})", ids)}
        stored = {key_of(entry.post): entry for entry in ledger.load(db, "id", ids)}
        opened = cases.with_ids(db, ids)
        for ballot, names in zip(ballots, spellings, strict=True):
            key = namesakes.given_id(ballot.id), ballot.digest
            post = stored[key].post if key in stored else ballot.post
            if key not in opened and post and deleted.isdisjoint(names):
                opened[key] = cases.open_case(db, post, ballot.set_aside)
            outcomes[_vote(store, opened[key], ballot) if key in opened else "gone"] += 1
        voted = cases.with_ids(db, ids)
        changes = [
            (entry, replace(entry, post=corrected))
            for key, entry in stored.items()
            if key in voted and (corrected := voted[key].correct(entry.post)) != entry.post
        ]
        store.exchange([old for old, _ in changes], [new for _, new in changes])
        cases.erase(db, [case for case in voted.values() if not case.votes])
    return outcomes


def _vote(store: Store, case: Case, ballot: Ballot) -> Outcome:
    db, whose = store.db, (case.slot, ballot.towards, ballot.labeller)
    where = "WHERE (slot, towards, labeller) = (?, ?, ?)"
    earlier = db.execute(f"SELECT label, time, firm FROM votes {where}", whose).fetchone()
    label, time, firm = earlier or (None, 0, False)
    if ballot.time < time:
        return "unchanged" if label == ballot.label else "outdated"
    if label == ballot.label and ballot.post and firm >= ballot.firm:
        return "unchanged"
    db.execute(f"DELETE FROM votes {where}", whose)
    if ballot.label:
        vote = (*whose, ballot.label, ballot.time, ballot.firm)
        db.execute("INSERT INTO votes VALUES (?, ?, ?, ?, ?, ?)", vote)
    return "changed" if label else "new"
