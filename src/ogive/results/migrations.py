"""A `run.json` of an earlier format is brought up to date as it is read, but not on disk."""

from typing import Any

FORMAT_VERSION = 2


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    if record["format_version"] == 1:
        _from_version_1(record)
    return record


def _from_version_1(record: dict[str, Any]) -> None:
    # The fixed priors that were called `default` are now called `weak`.
    if (priors := record.get("priors")) and priors["name"] == "default":
        priors["name"] = "weak"
    if record["kind"] in ("fit", "comparison"):
        record |= {"background": None, "anchors": None}
    if record["kind"] == "fit":
        # No history is not an empty one: restarts went unrecorded.
        record |= {"history": None, "faults": [], "stopped": None, "modes": []}
        record["warmup_gradients"] = record["clocks"]["warmup_s"] = None
    if record["kind"] == "comparison":
        for run in (run for row in record["samplers"] for run in row["runs"]):
            run["converged_s"] = run["cpu_s"] if run["converged"] and "min_ess" in run else None
    if record["kind"] == "study":
        record["notes"] = []
