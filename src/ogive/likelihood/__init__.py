"""The joint and the marginal likelihood, as objects over the compiled kernels."""
