"""RGP's stages with LaSER's fitness: a tree supplies the steps, and the search finds what they depend on."""

from functools import partial

import numpy as np

from laser import LearnerObjective
from rgp import RGPRegressor

X, X_new = np.random.default_rng(0).uniform(0, 2, (2, 600, 3))
y, y_new = (np.floor(a * b + c) % 2 for a, b, c in (X.T, X_new.T))

model = RGPRegressor(
    objective=partial(LearnerObjective, learner="tree"),
    operators=["add", "sub", "mul", "div"],
    constants=None,
    max_size=9,
    stages=3,
    generations=5,
    random_state=0,
).fit(X, y)

print(f"R2 {model.score(X_new, y_new):.2f} on new rows: {model}")
print(model.front_)
