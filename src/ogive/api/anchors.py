"""`--anchor`: known items from an earlier fit or from a bank's table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ogive.api.load import open_fit
from ogive.api.objects import Fit
from ogive.api.options import FitOptions
from ogive.console import Display
from ogive.data.options import texts_of
from ogive.data.readers.files import is_file
from ogive.data.tokens import chosen
from ogive.errors import InputError
from ogive.model.anchors import Anchors
from ogive.model.priors import Unnamed
from ogive.model.spec import Model
from ogive.results.storage import RUN_FILE, read_run


def is_bank(source: Any) -> bool:
    return isinstance(source, pd.DataFrame) or (not isinstance(source, Fit) and is_file(source))


def bank_of(source: Any, model: Any) -> tuple[Anchors, list[str]]:
    """A table in a fit's folder has that fit's model."""
    from ogive.analysis.banks import read_bank

    if isinstance(model, Unnamed):
        folder = None if isinstance(source, pd.DataFrame) else Path(source).expanduser().parent
        model = read_run(folder).get("model") if folder and (folder / RUN_FILE).exists() else None
    return read_bank(source, model and Model.named(model))


def anchored(model: Any, fitting: FitOptions, display: Display) -> tuple[Model, Anchors | None]:
    """The model, which is the anchors' unless the user has named one, and the anchors."""
    if fitting.anchor is None:
        if fitting.free_anchors:
            raise InputError("--free-anchors needs --anchor.")
        return Model.named(model), None
    source = fitting.anchor
    anchors = bank_of(source, model)[0] if is_bank(source) else _of_fit(open_fit(source, display))
    freed = chosen("--free-anchors", texts_of(fitting.free_anchors), anchors.names)
    if len(freed) == len(anchors.names):
        raise InputError("--free-anchors leaves no anchor.")
    anchors = anchors.among(tuple(name for at, name in enumerate(anchors.names) if at not in freed))
    anchors.check_suits(
        model := anchors.model if isinstance(model, Unnamed) else Model.named(model)
    )
    return model, anchors


def _of_fit(fit: Fit) -> Anchors:
    from ogive.analysis.linking import N_ANCHOR_DRAWS
    from ogive.likelihood.abilities import spaced

    problem, name = fit.problem, fit.folder.name if fit.folder else "the earlier fit"
    values = problem.items_of(np.where(problem.free, fit.pooled.mean(axis=0), problem.fixed))
    draws = problem.items_of(spaced(fit.uncertain_draws, N_ANCHOR_DRAWS))
    scales = fit.record["data"]["options"].get("scales", {})
    unit = float(fit.reference_population.sd)
    return Anchors(name, problem.model, problem.responses.item_names, values, draws, unit, scales)
