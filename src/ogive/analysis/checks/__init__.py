"""Posterior predictive checks: does the model fit, and do the items measure one thing?"""
