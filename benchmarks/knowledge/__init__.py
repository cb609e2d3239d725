"""What a scientist might know of a problem beforehand, as parameters of `RGPRegressor`."""
