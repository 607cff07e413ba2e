"""Run the studies behind docs/reference/papers.md, and rewrite that page's tables and figures.

    python benchmarks/papers.py DIR [--collect]

It resumes from what DIR holds; with --collect it fits nothing. The page's prose is not rewritten.
"""

import argparse
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import ogive
from ogive.reports.figures import COLORS, GREY, drawing, new_figure
from ogive.reports.study_figure import recovery_figure
from ogive.studies.spec import ready_made
from ogive.text import number, significant

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "reference" / "papers.md"
SCENARIOS = ("educational", "psychological")
PARAMETERS = ("slope", "threshold", "guess", "slip")
# Where the runs fall short of the ready-made 2026 specs.
SHORT = {"draws": 500}
CUTS = {
    "collapsed": SHORT,
    "collapsed-conjugate": SHORT | {"replications": 20},
    "mmnuts": {"replications": 5},
    "gibbs": {"replications": 5},
    "stan": {"replications": 1, "chains": 2},
}
# The 2008 paper's ABSE, MCMC's and then EM's, in the order of its columns.
PUBLISHED = {
    "1": {
        "slope": ((0.2247, 0.1746, 0.1604, 0.0891, 0.0826, 0.0821, 0.0755),
                  (0.2541, 0.1896, 0.1773, 0.0955, 0.0862, 0.0877, 0.0805)),
        "difficulty": ((0.2198, 0.3343, 0.2163, 0.1423, 0.1235, 0.0886, 0.0799),
                       (0.2739, 0.3160, 0.1384, 0.1436, 0.1041, 0.1014, 0.0885)),
    },
    "2": {
        "ability": ((0.4399, 0.3785, 0.2795, 0.2394, 0.2264, 0.1916),
                    (0.4405, 0.3789, 0.2840, 0.2618, 0.2539, 0.2145)),
    },
    "345": {
        "slope": ((0.2002, 0.0891, 0.0654), (0.2127, 0.0955, 0.0705)),
        "difficulty": ((0.2398, 0.1423, 0.0887), (0.2676, 0.1436, 0.0899)),
        "ability": ((0.4165, 0.2436, 0.1850), (0.4024, 0.2594, 0.2453)),
    },
    "678": {
        "slope": ((0.2691, 0.1528, 0.1020), (0.2752, 0.2087, 0.1422)),
        "difficulty": ((0.3525, 0.2888, 0.2358), (0.3891, 0.3233, 0.2978)),
        "guess": ((0.0541, 0.0516, 0.0442), (0.0530, 0.0600, 0.0538)),
        "ability": ((0.4992, 0.3512, 0.2357), (0.4700, 0.3570, 0.2631)),
    },
}  # fmt: skip

type Studies = dict[str, ogive.Study]


def run_2026(scenario: str, out: Path, collect: bool) -> ogive.Study:
    spec = tomllib.loads(ready_made()[f"2026-{scenario}"].read_text()) | {"include": "all"}
    for label, cut in CUTS.items():
        spec["samplers"][label] |= cut
    if not collect:
        ogive.study(spec, out=out, samplers="collapsed,collapsed-conjugate")
        slow = "mmnuts,gibbs,stan" if scenario == "educational" else "mmnuts,gibbs"
        ogive.study(spec, out=out, samplers=slow, only="persons=2500")
    return ogive.study(spec, out=out, collect=True)


def run_2008(out: Path, collect: bool) -> ogive.Study:
    """The whole spec, and posterior means from a sampler that mixes well."""
    if not collect:
        ogive.study("2008", out=out)
    return ogive.study("2008", out=out, samplers={"collapsed": SHORT}, collect=collect)


def markdown(headings: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    rule = ["---"] * left + ["--:"] * (len(headings) - left)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [headings, rule, *rows])


def with_error(value: float, error: float) -> str:
    """The error in units of the last digit, and at least one of them."""
    return number(value, 3) + ("" if np.isnan(error) else f" ({max(1, error * 1000):,.0f})")


def rms(values: pd.Series) -> float:
    return float(np.sqrt(np.mean(values**2)))


def side_by_side(study: ogive.Study, persons: int, samplers: list[str]) -> pd.DataFrame:
    """A column a sampler, and the truth, on the data sets that all of them fitted."""
    rows = study.estimates[study.estimates.condition.str.contains(f"-{persons}x")]
    keys = ["parameter", "replication", "item", "truth"]
    wide = rows.pivot(index=keys, columns="sampler", values="estimate")
    return wide[samplers].dropna().reset_index("truth")


def counts(studies: Studies) -> str:
    cells = pd.concat(studies[name].cells for name in SCENARIOS).query("attempted > 0")
    headings = ["condition", "sampler", "fits", "R-hat < 1.1", "converged", "smallest ESS", "CPU s"]
    rows = [
        [f"{c.scenario}, {c.persons:,}", f"`{c.sampler}`", c.attempted, c.converged_classic,
         c.converged, number(c.min_ess, 0), significant(c.cpu_s, 2)]
        for c in cells.itertuples()
    ]  # fmt: skip
    return markdown(headings, rows, 2)


def recovery(studies: Studies) -> str:
    rows = []
    for name in SCENARIOS:
        summary = studies[name].summary.set_index(["condition", "sampler", "parameter"])
        for cell in studies[name].cells.query("sampler == 'collapsed'").itertuples():
            own = (summary.loc[cell.condition, "collapsed", each] for each in PARAMETERS)
            texts = [f"{with_error(row.rmse, row.rmse_mcse)}; {row.coverage:.0%}" for row in own]
            rows.append([f"{name}, {cell.persons:,}", *texts])
    return markdown(["RMSE; coverage", *PARAMETERS], rows)


def priors(studies: Studies) -> str:
    rows = []
    for name in SCENARIOS:
        for persons in (2500, 5000):
            wide = side_by_side(studies[name], persons, ["collapsed", "collapsed-conjugate"])
            squares = wide.drop(columns="truth").sub(wide.truth, axis=0) ** 2
            texts = []
            for parameter in PARAMETERS:
                by_data_set = squares.loc[parameter].groupby("replication").mean()
                rmse = np.sqrt(by_data_set.mean())
                error = (by_data_set / (2 * rmse)).diff(axis=1).iloc[:, 1].sem()
                texts.append(f"{rmse.iloc[0]:.3f} → {with_error(rmse.iloc[1], error)}")
            rows.append([f"{name}, {persons:,}", *texts])
    return markdown(["RMSE", *PARAMETERS], rows)


def gaps(study: ogive.Study) -> pd.DataFrame:
    wide = side_by_side(study, 2500, ["mmnuts", "collapsed", "collapsed-conjugate", "gibbs"])
    return wide.assign(
        whole=wide["gibbs"] - wide["mmnuts"], priors=wide["collapsed-conjugate"] - wide["collapsed"]
    )


def samplers(studies: Studies) -> str:
    names, rows = ["mmnuts", "collapsed", "gibbs", "collapsed-conjugate"], []
    for scenario in SCENARIOS:
        for parameter in PARAMETERS:
            own = gaps(studies[scenario]).loc[parameter]
            errors = [number(rms(own[name] - own.truth), 3) for name in names]
            whole, rest = rms(own.whole), rms(own.whole - own.priors)
            parts = [number(whole, 3), number(rest, 3), f"{1 - (rest / whole) ** 2:.0%}"]
            rows.append([f"{scenario}, {parameter}", *errors, *parts])
    headings = ["`mmnuts` †", "`collapsed`", "`gibbs` †", "`collapsed-conjugate`"]
    return markdown(["RMSE", *headings, "gap", "left", "priors' share"], rows)


def stan(studies: Studies) -> str:
    rows = studies["educational"].estimates.query("replication == 1 and parameter != 'difficulty'")
    rows = rows[rows.condition.str.contains("-2500x")].set_index(["sampler", "item", "parameter"])
    table, ours = [], rows.loc["stan"]
    for name in ("mmnuts", "collapsed"):
        other = rows.loc[name]
        gap = other.estimate - ours.estimate
        scores = gap / np.hypot(other.mcse, ours.mcse)
        sizes = rms(gap / ours.sd), rms(scores), scores.abs().max()
        table.append([f"`{name}`", *map(number, sizes)])
    headings = ["RMS, in posterior SDs", "RMS, in Monte Carlo errors", "largest, in those errors"]
    return markdown(["difference from `stan`", *headings], table)


def abse(study: ogive.Study) -> pd.DataFrame:
    """Each parameter's mean absolute error in each of the 2008 paper's conditions."""
    summary, rows = study.summary.set_index(["parameter", "sampler", "condition"]), []
    for experiments, parameters in PUBLISHED.items():
        cells = study.cells[study.cells.experiment.isin(list(experiments))].query("sampler == 'em'")
        for parameter, published in parameters.items():
            for cell, mcmc, em in zip(cells.itertuples(), *published, strict=True):
                row = {"experiment": cell.experiment, "persons": cell.persons, "items": cell.items}
                row |= {"parameter": parameter, "paper_mcmc": mcmc, "paper_em": em}
                for sampler in ("metropolis", "collapsed", "em", "em-ml"):
                    own = summary.loc[parameter, sampler, cell.condition]
                    row |= {sampler: own.abse, f"{sampler}_mcse": own.abse_mcse}
                rows.append(row)
    return pd.DataFrame(rows)


def abse_table(errors: pd.DataFrame) -> str:
    names = ["paper_mcmc", "paper_em", "metropolis", "collapsed", "em", "em-ml"]
    rows = [
        [f"{'2PL' if row['experiment'] == '4' else '3PL'}, {row['parameter']}"]
        + [number(row[name], 3) for name in names]
        for row in errors.to_dict("records")
        if row["experiment"] in ("4", "7")
    ]
    headings = ["paper's MCMC", "paper's EM", *(f"`{name}`" for name in names[2:])]
    return markdown(["ABSE at 1,000 × 60", *headings], rows)


def save(figure: Figure, name: str) -> None:
    path = DOCS / "figures" / f"papers-{name}.png"
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
    Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


def draw(studies: Studies) -> None:
    for name in SCENARIOS:
        cells = studies[name].cells
        columns = {cell.condition: [f"{cell.persons:,} persons"] for cell in cells.itertuples()}
        order = ["collapsed", "mmnuts", "collapsed-conjugate", "gibbs"]
        rows = studies[name].recovery.query("sampler in @order")
        # Hollow only where no fit converged: the page's table has the counts.
        rows = rows.assign(converged=rows.included * (rows.converged > 0))
        save(recovery_figure(rows, columns, order), name)
    figure = new_figure(2.6)
    for axes, parameter in zip(figure.subplots(1, 4), PARAMETERS, strict=True):
        for name, color in zip(SCENARIOS, COLORS, strict=False):
            own = gaps(studies[name]).loc[parameter]
            axes.scatter(own.priors, own.whole, 7, color, linewidths=0, label=name)
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
        axes.set_title(parameter)
        axes.locator_params(nbins=3)
    figure.axes[0].set_ylabel("gibbs − mmnuts")
    figure.axes[0].legend(loc="upper left", handletextpad=0, borderaxespad=0)
    figure.supxlabel("collapsed under Gibbs's priors − collapsed under NUTS's", fontsize=9)
    save(figure, "priors")


def main(folder: Path, collect: bool) -> None:
    studies = {name: run_2026(name, folder / name, collect) for name in SCENARIOS}
    old = run_2008(folder / "2008", collect)
    tables = {make.__name__: make(studies) for make in (counts, recovery, priors, samplers, stan)}
    tables["abse"] = abse_table(errors := abse(old))
    errors.round(4).to_csv(PAGE.with_name("papers-2008.csv"), index=False)
    page = PAGE.read_text()
    marked = r"(<!-- table: (\S+) -->\n\n)(\|.*\n)+"
    page = re.sub(marked, lambda found: f"{found[1]}{tables[found[2]]}\n", page)
    PAGE.write_text(page)
    with drawing(DOCS):
        draw(studies)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--collect", action="store_true")
    main(**vars(parser.parse_args()))
