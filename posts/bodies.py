"""Answers from other people's servers, which may be endless or unpack to any size."""

from asyncio import IncompleteReadError

from aiohttp import ClientResponse


async def read_up_to(response: ClientResponse, most_bytes: int) -> bytes:
    try:
        return await response.content.readexactly(most_bytes)
    except IncompleteReadError as whole:
        return whole.partial
