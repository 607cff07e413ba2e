"""The largest data that are taken. Past these, input is refused before it is read in full."""

from ogive.errors import InputError

LIMITS = {
    "persons": 10_000_000,
    "items": 200_000,
    "responses": 500_000_000,
    "bytes in a file": 4_000_000_000,
    "characters in a line": 100_000_000,
    "bytes in an unpacked workbook": 2_000_000_000,
    "cells in a sheet's used range": 50_000_000,
    "groups": 1000,
    "covariates": 500,
    "different answers": 2_000_000,
}
MOST_CATEGORIES = 29  # of an item
# With fewer answers than this to an item, the data say next to nothing about it.
FEW_PERSONS = 30


def check_size(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"The limit is {LIMITS[what]:,} {what}, and here are at least {count:,}. "
            "Use a part of the data."
        )
