"""What a psychometrician asks of a fit: item statistics, checks, model choice, scores."""
