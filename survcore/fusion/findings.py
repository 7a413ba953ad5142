"""Whether a table adds to the clinical data, in a sentence that claims no more than the interval allows."""

import math

from survcore.evaluate.leaderboard import LEAST_C_GAIN
from survcore.fusion.encoder import CLINICAL
from survcore.fusion.judging import Judge
from survcore.fusion.results import Addition
from survcore.fusion.rivals import JOINED, Rival
from survcore.stats.influence import Score
from survcore.words import count

FEWEST_EVENTS = 20  # for any finding
ENOUGH_EVENTS = 100  # to find that a table adds nothing
SLIGHT_GAIN = 0.01


def addition(name: str, judge: Judge, learnt: bool) -> Addition:
    """The clinical ensemble alone against its stack with this table, which every fold must have `learnt`."""
    alone, both = Rival("modality", CLINICAL), Rival(JOINED, name)
    patients, events, clinical = len(judge.rows), judge.patients.events, judge.scores(alone)[0]
    joined, gain, auc_gain = (judge.scores(both)[0], *judge.gains(both, alone)) if learnt else (Score(),) * 3
    who = f"{count(patients, 'patient')} with {count(events, 'event')}"
    change = f"C goes from {clinical.estimate:.3f} to {joined.estimate:.3f}, a change of {gain.text('+.3f')}"
    if events < FEWEST_EVENTS or math.isnan(gain.low):
        finding, sentence = "too few", f'There is too little to tell whether "{name}" adds to the clinical data: {who}.'
    elif gain.low > 0 and gain.estimate >= LEAST_C_GAIN:
        finding, sentence = "adds", f'"{name}" adds to the clinical data: {change}.'
    elif gain.high < SLIGHT_GAIN and events >= ENOUGH_EVENTS:
        # The interval is about the models learnt here. It cannot rule out what more patients would teach.
        finding = "nothing"
        sentence = f'Learnt from {who}, "{name}" adds little or nothing to the clinical data: {change}.'
    else:
        finding, sentence = "unclear", f'It is not clear that "{name}" adds to the clinical data: in {who}, {change}.'
    return Addition(name, patients, events, clinical, joined, gain, auc_gain, finding, sentence)
