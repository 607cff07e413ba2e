"""A study's outcome in words and in one short table, for the terminal and the report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ogive.results.wording import joined, number, significant

if TYPE_CHECKING:
    from ogive.studies.result import Study

RULES = {
    "converged": "fits with rank-normalised R-hat ≤ 1.01, ESS ≥ 400 and hardly any divergences",
    "classic": "fits with Gelman and Rubin's R-hat below 1.1",
    "all": "all fits that ended, converged or not",
}


def findings(study: Study) -> list[tuple[str, str]]:
    """Sentences, each with its tone."""
    cells = study.cells
    total = cells.sum(numeric_only=True).fillna(0).astype(int)
    opening = (
        f"{total['attempted']:,} of {total['planned']:,} planned fits were attempted: "
        f"{total['failed']:,} failed and {total['converged']:,} converged. The measures use "
        f"{RULES[study.record['include']]}: {total['included']:,}."
    )
    said = [("good" if total["converged"] == total["planned"] else "plain", opening)]
    for label, rows in cells.groupby("sampler", sort=False):
        own = rows[["attempted", "failed", "skipped", "converged", "included"]].sum()
        ended = own["attempted"] - own["failed"]
        for count, tone, verb in (("failed", "bad", "failed"), ("skipped", "warn", "were skipped")):
            if own[count]:
                reason = rows.loc[rows[count] > 0, "reason"].iloc[0]
                said.append((tone, f"{label}: {own[count]:,} fits {verb}. {reason}"))
        if doubtful := own["included"] - own["converged"]:
            text = f"{doubtful:,} of the {own['included']:,} fits in its measures did not converge."
            said.append(("warn", f"{label}: {text}"))
        if left_out := ended - own["included"]:
            text = f"{left_out:,} of {ended:,} fits did not converge and are left out"
            cure = "Give it more draws, or see them with --include all."
            said.append(("warn", f"{label}: {text}, which can flatter the rest. {cure}"))
    short = cells[cells["attempted"] + cells["skipped"] < cells["planned"]]
    if len(short):
        names = joined(list(short["sampler"].unique()))
        said.append(("plain", f"Some planned fits of {names} have not been run."))
    return said


def brief_table(study: Study) -> tuple[list[str], list[list[str]]]:
    """Counts, RMSEs and cost of each cell that has fits."""
    rmse = study.summary.set_index(["condition", "sampler", "parameter"])["rmse"].to_dict()
    present = set(study.summary["parameter"])
    names = [each for each in ("slope", "threshold", "guess", "slip", "ability") if each in present]
    rows = [
        [
            cell.condition,
            cell.sampler,
            *(f"{count:,}" for count in (cell.attempted, cell.converged, cell.included)),
            *(number(rmse.get((cell.condition, cell.sampler, name)), 3) for name in names),
            significant(cell.cpu_s, 2),
        ]
        for cell in study.cells[study.cells["attempted"] > 0].itertuples()
    ]
    measures = [f"RMSE {name}" for name in names]
    return ["condition", "sampler", "fits", "converged", "used", *measures, "CPU s"], rows
