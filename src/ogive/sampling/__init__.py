"""The sampler contract, the registry, and the runner that owns seeds, cores and clocks."""
