"""The conformance kit: is a sampler right? `checking.check` runs it."""
