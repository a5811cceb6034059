"""The components of Context-Aware Identity Prediction. Equation numbers are that paper's."""
