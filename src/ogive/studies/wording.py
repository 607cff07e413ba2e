"""A study's outcome in words and in one short table, for the terminal and the report."""

from ogive.model.spec import PARAMETERS
from ogive.studies.design import Factors
from ogive.studies.result import Study
from ogive.text import joined, number, significant

RULES = {
    "converged": "with rank-normalised R-hat ≤ 1.01, ESS ≥ 400 and hardly any divergences",
    "classic": "with Gelman and Rubin's R-hat below 1.1",
    "all": "that ended, converged or not",
}


def findings(study: Study) -> list[tuple[str, str]]:
    """Sentences, each with its tone."""
    cells = study.cells
    total = cells.sum(numeric_only=True).fillna(0).astype(int)
    opening = (
        f"{total['attempted']:,} of {total['planned']:,} planned fits were attempted: "
        f"{total['failed']:,} failed and {total['converged']:,} converged. The measures use "
        f"the {total['included']:,} {RULES[study.record['include']]}."
    )
    said = [("good" if total["converged"] == total["planned"] else "plain", opening)]
    said += [("plain", note) for note in study.record["notes"]]
    if count := total.get("earlier_code"):
        cure = "They are marked earlier_code in the tables; --earlier-fits refit replaces them."
        said.append(("warn", f"{count:,} fits were made by earlier code. {cure}"))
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
    """Counts, RMSEs and cost of each cell that has fits, narrow enough for a terminal."""
    rmse = study.summary.set_index(["condition", "sampler", "parameter"])["rmse"].to_dict()
    present = set(study.summary["parameter"])
    names = [each for each in (*PARAMETERS, "threshold_1", "ability") if each in present]
    cells = study.cells[study.cells["attempted"] > 0]
    varied = [factor for factor in Factors._fields if cells[factor].nunique() > 1]
    rows = [
        [
            *(str(getattr(cell, factor)) for factor in varied),
            cell.sampler,
            f"{cell.converged}/{cell.attempted}",
            *(number(rmse.get((cell.condition, cell.sampler, name)), 3) for name in names),
            significant(cell.cpu_s, 2),
        ]
        for cell in cells.itertuples()
    ]
    return [*varied, "sampler", "converged", *(f"RMSE\n{name}" for name in names), "CPU s"], rows
