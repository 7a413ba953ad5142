"""The multimodal demo. Every number in it is simulated: the genes add to the clinical data, and the scans do not."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

PATIENTS, GENES, PATHWAYS, TEXTURES = 600, 200, 6, 30


def simulated_tables() -> dict[str, pd.DataFrame]:
    """The clinical table, and the further ones by name. One pathway drives risk; the scans only mirror the stage."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    ids = pd.Index([f"SIM-{number:03}" for number in range(1, PATIENTS + 1)], name="Patient")
    age, stage = random.normal(65, 9, PATIENTS).round(), random.choice(3, PATIENTS, p=[0.45, 0.35, 0.2])
    smoker, treated = random.random((2, PATIENTS)) < 0.5
    pathways = random.normal(size=(PATIENTS, PATHWAYS))
    log_hazard = 0.03 * (age - 65) + 0.6 * stage + 0.3 * smoker - 0.35 * treated + 0.75 * pathways[:, 0]
    death, last_seen = random.exponential(2400 * np.exp(-log_hazard)), random.uniform(700, 2600, PATIENTS)
    clinical = {
        "Age": age,
        "Stage": np.array(["I", "II", "III"])[stage],
        "Smoker": np.where(smoker, "yes", "no"),
        "Sex": random.choice(["female", "male"], PATIENTS),
        "Treatment": np.where(treated, "Chemotherapy", "Observation"),
        "Follow-up (days)": np.ceil(np.minimum(death, last_seen)),
        "Event": (death <= last_seen).astype(int),
    }

    def table(name: str, causes: np.ndarray, width: int, share: float) -> pd.DataFrame:
        """Noisy readings of a few causes, for a share of the patients that includes the first."""
        values = causes[:, np.arange(width) % causes.shape[1]] + random.normal(size=(PATIENTS, width))
        frame = pd.DataFrame(values.round(2), ids, [f"{name} {number + 1}" for number in range(width)])
        return frame[np.append(True, random.random(PATIENTS - 1) < share)]

    seen_on_scans = np.column_stack([stage + random.normal(size=PATIENTS), random.normal(size=(PATIENTS, 2))])
    return {
        "clinical": pd.DataFrame(clinical, ids).reset_index(),
        "genes": table("gene", pathways, GENES, 0.9).reset_index(),
        "scans": table("texture", seen_on_scans, TEXTURES, 0.75).reset_index(),
    }
