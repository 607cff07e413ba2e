"""What a fit's draws say about the test, the model and the persons."""
