"""What the scientist already knows, read from the estimator's parameters: units, a shape and a form."""
