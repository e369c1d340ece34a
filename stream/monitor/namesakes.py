"""Rows of different files that have the same number. All but the first are stored as `ID~hash`."""

import re
import sqlite3
from collections.abc import Iterable
from typing import Literal

# A platform's ids are longer. These may be row numbers, which start again in the next file.
LONGEST_ROW_NUMBER = 9

_RENAMED = re.compile(rf"(.{{1,{LONGEST_ROW_NUMBER}}})~[0-9a-f]{{16}}")


def renamed(id_: str, digest: str) -> str:
    return f"{id_}~{digest}"


def given_id(id_: str) -> str:
    """The id that the post came with."""
    return found[1] if "~" in id_ and (found := _RENAMED.fullmatch(id_)) else id_


def spellings(id_: str, digest: str) -> set[str]:
    """The ids under which a post with these words may be stored."""
    given = given_id(id_)
    return {id_, given, renamed(given, digest)} if len(given) <= LONGEST_ROW_NUMBER else {id_}


def of(db: sqlite3.Connection, table: Literal["posts", "cases"], ids: Iterable[str]) -> list[str]:
    """The table's renamed ids that came as one of these."""
    sql = f"SELECT id FROM {table} WHERE id BETWEEN ?1 || '~0' AND ?1 || '~g'"
    return [
        other
        for id_ in ids
        if len(id_) <= LONGEST_ROW_NUMBER
        for (other,) in db.execute(sql, (id_,))
        if given_id(other) == id_
    ]
