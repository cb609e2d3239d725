"""Several programs: as one formula, and as named features of a pipeline."""

from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline

from laser import LaSERRegressor, LaSERTransformer

X, y = make_friedman1(600, n_features=5, noise=0.5, random_state=0)
model = LaSERRegressor(n_programs=4, random_state=0).fit(X[:400], y[:400])
print(f"R2 {model.score(X[400:], y[400:]):.3f}  {model.formula_}")

pipeline = make_pipeline(LaSERTransformer(n_programs=4, random_state=0), RidgeCV())
pipeline.fit(X[:400], y[:400])
print(f"R2 {pipeline.score(X[400:], y[400:]):.3f}", *pipeline[0].get_feature_names_out(), sep="\n  ")
