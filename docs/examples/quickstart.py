"""Two laws of physics, found from data."""

import numpy as np

from gpcore import SymbolicRegressor

# Kepler's third law: each planet's mean distance from the Sun (au) and its period (years).
orbits = {
    "Mercury": (0.3871, 0.2408),
    "Venus": (0.7233, 0.6152),
    "Earth": (1.0000, 1.0000),
    "Mars": (1.5237, 1.8808),
    "Jupiter": (5.2029, 11.863),
    "Saturn": (9.5367, 29.447),
    "Uranus": (19.189, 84.017),
    "Neptune": (30.070, 164.79),
}
distance, period = np.array(list(orbits.values())).T

kepler = SymbolicRegressor(max_size=7, random_state=0).fit(distance[:, None], period)
print("period =", kepler.formula_.with_names(["distance"]))
print(f"Pluto, at 39.48 au, should take {kepler.predict([[39.48]])[0]:.0f} years. It takes 248.\n")

# Newton's law of gravity, from 200 simulated pairs of masses (kg) and their distances (m).
X = np.random.default_rng(0).uniform(1, 10, (200, 3))
m1, m2, r = X.T
force = 6.674e-11 * m1 * m2 / r**2

# A fitted line supplies the factor in front, so the search needs no constants of its own.
newton = SymbolicRegressor(max_size=10, constants=None, random_state=0).fit(X, force)
print("force =", newton.formula_.with_names(["m1", "m2", "r"]))

print("\nThe best formula of each size:")
for formula, size, loss in newton.front_:
    print(f"{size:4} nodes, loss {loss:7.1e}: {formula.with_names(['m1', 'm2', 'r'])}")
