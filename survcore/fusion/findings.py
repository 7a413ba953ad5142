"""Whether a table adds to the clinical data, in a sentence that claims no more than the interval allows."""

import math
from collections.abc import Set

from survcore.evaluate.leaderboard import LEAST_C_GAIN
from survcore.fusion.encoder import CLINICAL
from survcore.fusion.judging import Judge
from survcore.fusion.results import Addition, base_name
from survcore.fusion.rivals import JOINED, Rival
from survcore.stats.influence import Score
from survcore.words import count

FEWEST_EVENTS = 20  # for any finding
ENOUGH_EVENTS = 100  # to find that a table adds nothing
SLIGHT_GAIN = 0.01


def addition(name: str, judge: Judge, scored: Set[Rival]) -> Addition:
    """The clinical ensemble alone against its stack with this table, if every fold `scored` that."""
    alone, both = Rival(JOINED, CLINICAL), Rival(JOINED, name)
    learnt, base = both in scored, base_name(alone in scored)
    patients, events, clinical = len(judge.rows), judge.patients.events, judge.scores(alone)[0]
    joined, gain, auc_gain = (judge.scores(both)[0], *judge.gains(both, alone)) if learnt else (Score(),) * 3
    who = f"{count(patients, 'patient')} with {count(events, 'event')}"
    change = f"C goes from {clinical.estimate:.3f} to {joined.estimate:.3f}, a change of {gain.text('+.3f')}"
    if unused := gain.high - gain.low < 1e-9:
        change = f"no fold found any use for it, so C stays at {clinical.estimate:.3f}"
    if events < FEWEST_EVENTS or math.isnan(gain.low):
        finding, sentence = "too few", f'There is too little to tell whether "{name}" adds to {base}: {who}.'
    elif gain.low > 0 and gain.estimate >= LEAST_C_GAIN:
        finding, sentence = "adds", f'"{name}" adds to {base}: {change}.'
    elif gain.high < SLIGHT_GAIN and events >= ENOUGH_EVENTS:
        # The interval is about the models learnt here. It cannot rule out what more patients would teach.
        finding = "nothing"
        sentence = f'Learnt from {who}, "{name}" adds little or nothing to {base}: {change}.'
    else:
        finding, sentence = "unclear", f'It is not clear that "{name}" adds to {base}: in {who}, {change}.'
    gain, auc_gain = (Score(0.0),) * 2 if unused else (gain, auc_gain)
    return Addition(name, patients, events, clinical, joined, gain, auc_gain, finding, sentence)
