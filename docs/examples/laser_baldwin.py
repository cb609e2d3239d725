"""Watch a program come to need no learning. Writes laser-baldwin.png."""

import numpy as np

from laser import LaSERRegressor

X, X_test = np.random.default_rng(0).uniform(-1, 1, (2, 300, 2))
y, y_test = (np.sin(x) + np.sin(z**2) for x, z in (X.T, X_test.T))

for seed in range(40):  # most runs never become innate
    model = LaSERRegressor.paper(baldwin=True, generations=40, random_state=seed).fit(X, y)
    if innate := model.baldwin_.first_innate(X_test, y_test):
        break
print(f"run {seed}: {innate}")
print(f"{model.baldwin_.innate_shares()[-1]:.0%} of its last population is innate")
model.baldwin_.plot().savefig("laser-baldwin.png", dpi=90)
