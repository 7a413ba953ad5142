"""A cohort with values that belong to one patient each, and a search for them in a model file."""

import json

import numpy as np
import safetensors.numpy

from tests.simulated import export

WORDS = ("Zebediah", "Quetzalcoatl", "ZQ77")
ODD = 11  # the row of the patient with the rare level and the rare arm


def planted(patients=200):
    """Every measurement has nine digits. One has a wild value, one is nearly all 0, and one was taken three times."""
    table, random = export(patients), np.random.default_rng(7)
    row = np.arange(patients)
    table["patient_id"] = [f"ZQ77{number:05}" for number in random.permutation(99999)[:patients]]
    table["age"] += random.random(patients)
    table["marker"] = np.where(row % 10 == 7, np.nan, random.lognormal(1, 1, patients))
    table["weight"] = np.where(row == 3, 7391.0, 70) + random.normal(0, 9, patients)
    table["dose"] = np.where(row == 5, 41.7392861, 0.0)
    table["seldom"] = np.where(row % 70 == 1, random.normal(50, 9, patients), np.nan)
    table["once"] = np.where(row == 9, 3.14715926, np.nan)
    table.loc[ODD, ["stage", "treatment"]] = WORDS[:2]
    return table


MEASURED = ("age", "marker", "weight", "dose", "seldom", "once")


def contents(data):
    """The file's tree, with its arrays in place."""
    arrays = safetensors.numpy.load(data)
    return json.loads(
        arrays["tree"].tobytes(), object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node
    )


def leaves(tree, path=""):
    if isinstance(tree, dict | list):
        for key, part in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(part, f"{path}/{key}")
    elif isinstance(tree, float) or (isinstance(tree, np.ndarray) and tree.dtype == np.float64):
        yield path, np.ravel(tree)


def leaks(data, table, encoders, columns=MEASURED):
    """Where a planted word or value is in the file: as text, as bytes, or as a number, raw or standardised."""
    text = data + json.dumps(contents(data), default=str, ensure_ascii=False).encode()
    found = {word for word in WORDS if word.lower().encode() in text.lower()}
    raw = {name: table[name].replace(0, np.nan).dropna().to_numpy() for name in columns}
    secrets = list(raw.values())
    for name, values in raw.items():
        found |= {f"{name} as text" for value in values if f"{value:.9f}"[:10].encode() in text}
        for encoder in (each for each in encoders if name in each.schema.terms):
            term = encoder.schema.terms.index(name)
            secrets.append((values - encoder.centre[term]) / encoder.scale[term])
    secrets = np.sort(np.concatenate(secrets))
    secrets = secrets[secrets != 0]
    for path, numbers in leaves(contents(data)):
        place = np.searchsorted(secrets, numbers).clip(1, len(secrets) - 1)
        if np.isclose(secrets[[place - 1, place]], numbers, rtol=1e-11, atol=0).any():
            found.add(path)
    return found
