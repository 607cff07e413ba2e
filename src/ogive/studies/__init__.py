"""Parameter-recovery studies."""
