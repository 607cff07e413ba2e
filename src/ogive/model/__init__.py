"""What is fitted: the model, its priors, and the `Problem` that joins them to data."""
