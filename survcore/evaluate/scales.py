"""Whether other patients' genes or scans are on the scale that a model learnt. A table is judged as a whole."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from survcore.models.encoder import Encoder
from survcore.words import percent

MOST_OUTSIDE = 0.25  # of a table's values; a patient like the cohort's has about two in as many as it had patients
MOST_SHIFTED = 0.25  # of its features, whose mean is a standard deviation and three standard errors from training's


def other_scales(encoder: Encoder, patients: pd.DataFrame, tables: Mapping[str, Sequence[str]]) -> list[str]:
    """A sentence for each table, given by its columns, that seems to have been measured or scaled in another way."""
    schema, said = encoder.schema, []
    places = {column.name: place for place, column in enumerate(schema.columns)}
    for name, names in tables.items():
        own = [places[each] for each in names]
        values, terms = patients[list(names)].to_numpy(dtype=float), schema.starts[own]
        low, high = np.array([(schema.columns[place].low, schema.columns[place].high) for place in own]).T
        known = np.maximum((~np.isnan(values)).sum(0), 1)
        outside = ((values < low) | (values > high)).sum() / known.sum()
        shift = np.nansum((values - encoder.centre[terms]) / encoder.scale[terms], axis=0) / known
        shifted = np.mean(np.abs(shift) > 1 + 3 / np.sqrt(known))
        if outside > MOST_OUTSIDE or shifted > MOST_SHIFTED:
            said.append(
                f'In "{name}", {percent(max(outside, shifted))} of the values are unlike those in the cohort, so an '
                "estimate from them may be far out. Check that it was measured and scaled in the same way."
            )
    return said
