import numpy as np
import pandas as pd

import survcore as sc


def simulated(patients, seed=0, *, strength=1.0, level=1.0, competing=False, noise=0, curved=0.0):
    """A hazard of 0.12 level exp(strength (0.6 a + 0.4 b)), censoring uniform from 0 to 15, and times in years."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.normal(size=(patients, 3 + noise)), columns=["a", "b", "c", *map(str, range(noise))])
    hazard = 0.12 * level * np.exp(strength * (0.6 * x.a + 0.4 * x.b) + curved * (x.c**2 - 1))
    ends = [random.uniform(0, 15, patients), random.exponential(1 / hazard)]
    if competing:
        ends.append(random.exponential(np.exp(-0.5 * x.a) / (0.15 / level)))
    causes = ("relapse", "death")[: len(ends) - 1]
    return sc.Cohort(x, np.ceil(np.min(ends, axis=0) * 50) / 50, np.argmin(ends, axis=0), "years", causes)


def cox(cohort):
    return sc.train(cohort, "cox")
