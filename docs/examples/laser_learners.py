"""Let a learner supply the curve, so that evolution need only find what it is a curve of."""

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from laser import LaSERRegressor

X, X_new = np.random.default_rng(0).uniform(0, 3, (2, 400, 2))
y, y_new = (np.floor(rows[:, 0] * rows[:, 1]) % 3 for rows in (X, X_new))

for learner in "linear", "tree", KNeighborsRegressor(3):
    model = LaSERRegressor(
        learner=learner, operators=["add", "sub", "mul", "sin"], generations=10, random_state=0
    )
    print(f"R2 {model.fit(X, y).score(X_new, y_new):5.2f}  {model}")
