from typing import Annotated

from msgspec import Meta, Struct


class ReviewSettings(Struct, frozen=True):
    star_labels: Annotated[
        str, Meta(description="What a review's stars mean; those not named are left out.")
    ] = "1=negative,2=negative,3=neutral,4=positive,5=positive"
    max_pages: Annotated[
        int, Meta(ge=1, le=10_000, description="Most pages of reviews to fetch for each URL.")
    ] = 100
    page_delay: Annotated[
        float,
        Meta(ge=0, le=3600, description="Seconds between requests, unless robots.txt asks more."),
    ] = 1.0
