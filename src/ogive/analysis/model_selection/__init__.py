"""Which of several models to use: likelihoods, information criteria and cross-validation."""
