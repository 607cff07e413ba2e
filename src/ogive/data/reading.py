"""From a wide or long table to its answers."""

from collections.abc import Collection

from ogive.data.advice import Refusal
from ogive.data.answers import Answers, Codebook
from ogive.data.blanks import SKIPPED, either_way
from ogive.data.long import long_columns, read_long
from ogive.data.options import DataOptions
from ogive.data.readers.tables import Table
from ogive.data.readers.workbooks import UNCALCULATED
from ogive.data.reshaping import refuse_if_sideways
from ogive.data.tokens import BLANK, MISSING_TOKENS, code_of, code_tokens, in_order, listed
from ogive.data.wide import read_wide
from ogive.errors import InputError


def read_answers(table: Table, options: DataOptions, known: Collection[str] = ()) -> Answers:
    """`known` are the items of a fit whose new persons these are."""
    missing = set(code_tokens(options.missing))
    scored = set(code_tokens([*options.wrong, *(options.recode or ())]))
    if both := sorted(missing & scored):
        raise InputError(f"--missing and --wrong or --recode both claim {listed(both)}.")
    # Under a key, NA may be a choice, and it differs from a blank.
    absent = ({BLANK} if options.key is not None or SKIPPED in scored else MISSING_TOKENS) - scored
    book = Codebook("different answers", lambda text: code_of(text) in absent)
    silent = (MISSING_TOKENS | missing) - (scored - {BLANK})

    def is_silent(text: str) -> bool:
        return code_of(text) in silent

    if columns := long_columns(table, options):
        return read_long(table, columns, options, book, is_silent)
    if not known:
        refuse_if_sideways(table, options)
    return read_wide(table, options, book, is_silent, known)


def refuse_open_cells(answers: Answers, table: Table, options: DataOptions) -> None:
    """Cells that the file itself leaves undecided."""
    if UNCALCULATED not in answers.texts and not any(table.omitted.values()):
        return
    by_item = dict(zip(answers.item_names, answers.by_item(), strict=True))
    if bare := [name for name, texts in by_item.items() if UNCALCULATED in texts]:
        raise InputError(
            f"Formulas in {listed(bare)} have no stored value. Open the workbook in a spreadsheet "
            "program and save it; or, if those are no items, leave them out with --drop."
        )
    claimed = set(code_tokens([*options.missing, *options.wrong, *(options.recode or ())]))
    everywhere = set[str]().union(*table.omitted.values())  # for a long table
    codes = {
        text
        for name, texts in by_item.items()
        for text in texts
        if code_of(text)
        in (table.omitted.get(name, set()) if answers.columns else everywhere) - claimed
    }
    if codes:
        reason = f"The file labels the code {listed(in_order(codes))} as an omitted answer."
        raise Refusal(reason, *either_way(in_order(codes), options))
