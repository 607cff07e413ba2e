"""`ogive samplers`"""

from ogive.console import print_table, say

_KINDS = {False: "MCMC", True: "estimator", "draws": "approximation"}


def command() -> None:
    """List the installed samplers and their options."""
    from ogive.sampling.failures import describe
    from ogive.sampling.options import options_of
    from ogive.sampling.registry import installed

    found, rows, reasons = installed(), [], []
    for name, sampler in found.samplers.items():
        try:
            reason = sampler.unavailable()
        except Exception as error:
            reason = describe(error)
        kind = f"{_KINDS[sampler.approximate]}, {sampler.form}"
        about = (type(sampler).__doc__ or "").strip().partition("\n")[0]
        # A dataclass without a docstring gets its signature as one.
        lines = [] if about.startswith(f"{type(sampler).__name__}(") else [about]
        lines.append(", ".join(f"{key}={value}" for key, value in options_of(sampler).items()))
        rows.append([name, "no" if reason else "yes", kind, "\n".join(filter(None, lines))])
        reasons += [f"{name}: {reason}"] if reason else []
    print_table(["sampler", "usable", "kind", "method and options"], rows, left=range(4))
    reasons += [f"The plugin {plugin} did not load: {why}" for plugin, why in found.broken.items()]
    for reason in reasons:
        say(reason, "yellow")
