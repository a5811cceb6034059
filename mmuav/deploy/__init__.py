"""Fast forms of a trained model."""
