"""What is fitted: the item response model, its priors, and the `Problem` that joins them to data."""
