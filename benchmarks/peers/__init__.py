"""Other libraries' regressors, given the fitted attributes that the runner reads."""
