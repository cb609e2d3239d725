"""Two laws of physics, found from data."""

import numpy as np
import pandas as pd

from rgp import RGPRegressor

# Kepler's third law: each planet's mean distance from the Sun (au) and its period (years).
planets = pd.DataFrame(
    {
        "distance": [0.3871, 0.7233, 1.0000, 1.5237, 5.2029, 9.5367, 19.189, 30.070],
        "period": [0.2408, 0.6152, 1.0000, 1.8808, 11.863, 29.447, 84.017, 164.79],
    },
    index=["Mercury", "Venus", "Earth", "Mars", "Jupiter", "Saturn", "Uranus", "Neptune"],
)
# Each period is known to about five digits, so it is the relative error that counts.
kepler = RGPRegressor(stages=20, random_state=0)
kepler.fit(planets[["distance"]], planets["period"], sample_weight=planets["period"] ** -2)
print("period =", kepler.formula_)

[years] = kepler.predict(pd.DataFrame({"distance": [39.48]}))
print(f"Pluto, at 39.48 au, should take {years:.0f} years. It takes 248.\n")

# Newton's law of gravity, from 200 simulated pairs of masses (kg) and their distances (m).
pairs = pd.DataFrame(np.random.default_rng(0).uniform(1, 10, (200, 3)), columns=["m1", "m2", "r"])
force = 6.674e-11 * pairs["m1"] * pairs["m2"] / pairs["r"] ** 2

newton = RGPRegressor(random_state=0).fit(pairs, force)
print("force =", newton.formula_)
print("LaTeX:", newton.formula_.to_latex())
print("\nThe best formula of each size:", newton.front_, sep="\n")
