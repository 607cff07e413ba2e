"""The conformance kit: is a sampler right? `ogive.check` runs it."""
