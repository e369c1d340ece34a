from typing import Annotated, Literal

from msgspec import Meta, Struct

InputFormat = Literal["auto", "jsonl", "json", "csv", "tsv", "xlsx", "text"]
DateOrder = Literal["auto", "dmy", "mdy"]
OutputFormat = Literal["auto", "jsonl", "csv"]


class ReadSettings(Struct, frozen=True):
    text_column: Annotated[
        str | None,
        Meta(description="Name of the text column, or its number in a table without a header."),
    ] = None
    id_column: Annotated[str | None, Meta(description="Name or number of the id column.")] = None
    date_column: Annotated[str | None, Meta(description="Name or number of the date column.")] = (
        None
    )
    lang_column: Annotated[
        str | None, Meta(description="Name or number of the language column.")
    ] = None
    label_column: Annotated[str | None, Meta(description="Name or number of the label column.")] = (
        None
    )
    label_map: Annotated[
        str | None, Meta(description="What labels mean, as in 0=negative,1=neutral,2=positive.")
    ] = None
    date_order: Annotated[
        DateOrder, Meta(description="Whether 01/02/2027 starts with the day or the month.")
    ] = "auto"
    input_format: Annotated[
        InputFormat, Meta(description="The file's format; auto goes by its content and name.")
    ] = "auto"
    encoding: Annotated[
        str | None, Meta(description="The encoding, if not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    sheet: Annotated[str | None, Meta(description="The sheet to read from a workbook.")] = None


class OutputSettings(Struct, frozen=True):
    format: Annotated[
        OutputFormat, Meta(description="auto is csv if --out ends in .csv, and otherwise jsonl.")
    ] = "auto"
    split_by_language: Annotated[
        bool, Meta(description="Write a file for each language: scored.nl.csv for scored.csv.")
    ] = False
