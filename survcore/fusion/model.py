"""The fused model: the modalities' ensembles, combined on the scale of the log hazard, or averaged as published."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survcore.fusion.averaging import mean_hazard
from survcore.fusion.encoder import CLINICAL, JoinedEncoder
from survcore.fusion.ensemble import Ensemble
from survcore.fusion.weights import Mix, patterns
from survcore.impute.completions import Completions, Terms
from survcore.models.baseline import Baseline
from survcore.models.incidence import met
from survcore.models.model import Patients
from survcore.models.proportional import LARGEST_SCORE, Proportional, spread_of
from survcore.models.reuse import reused
from survcore.stats.arrays import Flags, Floats
from survcore.stats.kaplan_meier import Z95

# Members that each lack a fifth of the patients vary a quarter as much as repeated studies would (the jackknife).
JACKKNIFE = 4.0
LEAST_SIGNAL = 0.02  # the variance in log hazard that any modality may hold unseen
MOST_DOUBT = 0.9  # of what a modality has been seen to say: having it always tells something


@dataclass(frozen=True, eq=False)
class Modality:
    """What is known of one modality, and what it takes to predict from it alone."""

    ensemble: Ensemble
    patients: int
    events: tuple[int, ...]  # of each cause
    mixes: tuple[Mix, ...]  # for each cause
    baseline: Baseline


@dataclass(frozen=True, eq=False, repr=False)
class Fused(Proportional):
    """Member m joins the m-th network of each modality. Members are spread out to the whole of a patient's doubt."""

    kind: ClassVar[str] = "fused"
    title: ClassVar[str] = "Fused"

    encoder: JoinedEncoder
    modalities: dict[str, Modality]
    mixes: tuple[Mix, ...]  # for each cause
    left_out: tuple[str, ...]  # modalities with too little to learn from
    horizon: float  # at which the errors were taken
    weight_draws: Floats  # resamples x modalities
    correlations: Floats  # modalities x modalities

    @property
    def weighting(self) -> str:
        return self.mixes[0].weighting

    @property
    def weights(self) -> pd.Series:
        """By modality, for the event and a patient who has them all. They add up to 1."""
        weights = pd.Series(self.mixes[0].weights, self._index, name="weight")
        return weights.reindex(
            self._index.append(pd.Index(self.left_out, name="modality", dtype=object)), fill_value=0.0
        )

    @property
    def weight_spread(self) -> pd.DataFrame:
        """By modality: `weight`, its 95% limits `low` and `high`, and the `patients` who had the modality."""
        weights = self.mixes[0].weights
        low, high = np.quantile(self.weight_draws, [0.025, 0.975], axis=0)
        columns = {"weight": weights, "low": np.minimum(low, weights), "high": np.maximum(high, weights)}
        return pd.DataFrame(columns | {"patients": [each.patients for each in self.modalities.values()]}, self._index)

    @property
    def error_correlation(self) -> pd.DataFrame:
        """Between the modalities' out-of-fold errors at the horizon. NaN where too few patients have both."""
        return pd.DataFrame(self.correlations, self._index, self._index)

    @property
    def prediction_correlation(self) -> pd.DataFrame:
        """Between the modalities' out-of-fold log hazards: how far they tell the same story."""
        deviation = np.sqrt((covariance := self.mixes[0].covariance).diagonal())
        return pd.DataFrame(covariance / np.outer(deviation, deviation), self._index, self._index)

    @cached_property
    def parts(self) -> dict[str, "Fused"]:
        """Each modality as a whole model of its own. It gives the average curve to a patient who lacks it."""
        one = np.ones((1, 1))
        return {
            name: replace(
                self, modalities={name: each}, mixes=each.mixes, baseline=each.baseline, left_out=(),
                weight_draws=one, correlations=one,
            )
            for name, each in self.modalities.items()
        }  # fmt: skip

    def has(self, patients: Patients) -> pd.DataFrame:
        """patients x modalities: which ones each prediction uses."""
        frame = self._rows(patients)
        return pd.DataFrame(self.has_of(self.encoder.encode(frame)), frame.index, self._index)

    def weights_for(self, patients: Patients) -> pd.DataFrame:
        """patients x modalities: the weights, solved again over the modalities that each patient has."""
        has, mix = self.has(patients), self.mixes[0]
        slopes = slopes_of(self.mixes[:1], has.to_numpy())[..., 0]
        return pd.DataFrame(mix.shares(slopes + 1e-12 * has.to_numpy()), has.index, has.columns).fillna(0.0).round(9)

    def curves(self, patient: Patients, times: ArrayLike, *, given: float = 0.0) -> dict[str, pd.DataFrame]:
        """For the first patient, from each modality they have and lastly under `"fused"`: `survival`, `low`, `high`,
        and the event's `incidence`, `incidence_low` and `incidence_high`, by time."""
        row = self._rows(patient)[:1]
        has = self.has(row).any()
        models = {name: part for name, part in self.parts.items() if has[name]} | {self.kind: self}
        names = ("survival", "low", "high", "incidence", "incidence_low", "incidence_high")

        def table(model: Fused) -> pd.DataFrame:
            free = model.survival(row, times, given=given), *model.survival_interval(row, times, given=given)
            if len(self.record.causes) == 1:
                event = 1 - free[0], 1 - free[2], 1 - free[1]
            else:
                event = model.incidence(row, times, given=given), *model.incidence_interval(row, times, given=given)
            return pd.concat([*free, *event]).set_axis(names).T

        return {name: table(model) for name, model in models.items()}

    def _scores(self, terms: Terms) -> Floats:
        has, each = self._read(terms)
        # Matrix products round differently in different batches, which would break ties between identical patients.
        return combined(self.mixes, each.mean(0), has).round(11)

    def _hazard(self, terms: Terms, times: Floats) -> Floats:
        if self.weighting == "stacked":
            return super()._hazard(terms, times)
        has, each = self._read(terms)
        ratios = np.exp(each.mean(0).round(11).clip(-LARGEST_SCORE, LARGEST_SCORE))
        # A modality that a patient lacks gives the average curve, which is all there is for one who lacks them all.
        weights = slopes_of(self.mixes, has | ~has.any(1, keepdims=True))[..., 0]
        return mean_hazard([each.baseline for each in self.modalities.values()], ratios, weights, self.horizon, times)

    def _member_hazards(self, terms: Terms, times: Floats) -> Floats:
        if self.weighting == "stacked":
            return super()._member_hazards(terms, times)
        scores = self._member_scores(terms)
        return np.exp(scores - scores.mean(0))[:, :, None] * self._hazard(terms, times)

    def _spread(self, terms: Terms, times: Floats, given: float) -> Floats:
        return spread_of(met(self._member_hazards, terms, times, given))

    def _member_scores(self, terms: Terms) -> Floats:
        has, each = self._read(terms)
        mean, spread, members = each.mean(0), each.var(0), (each * slopes_of(self.mixes, has)).sum(2)
        causes = range(len(self.mixes))
        variance = np.stack([self._doubt(cause, mean[..., cause], spread[..., cause], has) for cause in causes], -1)
        departures = members - members.mean(0) + 1e-3 * np.linspace(-1, 1, self.members)[:, None, None]
        return members.mean(0) + departures / departures.std(0, ddof=1) * np.sqrt(variance)

    def _doubt(self, cause: int, mean: Floats, spread: Floats, has: Flags) -> Floats:
        """The variance of the true log hazard about each patient's estimate. Arguments are patients x modalities."""
        mix = self.mixes[cause]
        of_slopes = mix.slope_covariance.diagonal()
        learnt = (mix.slopes**2 + of_slopes) * mix.covariance.diagonal() + LEAST_SIGNAL
        pairs = zip(self.modalities.values(), learnt, strict=True)
        unlearnt = np.array([each.ensemble.unlearnt(signal, max(each.events[cause], 1)) for each, signal in pairs])
        own = np.maximum(JACKKNIFE * mix.slopes**2 * spread, unlearnt) + of_slopes * mean**2
        own = np.where(self._index == CLINICAL, own, np.minimum(own, unlearnt + MOST_DOUBT * learnt))
        return np.where(has, own, unlearnt + learnt).sum(1)

    def _reach(self) -> float:
        return Z95

    @reused
    def _read(self, terms: Terms) -> tuple[Flags, Floats]:
        """`has_of` and `by_modality`. A modality without gaps is read once for all of a patient's completions."""
        if not isinstance(terms, Completions):
            return (has := self.has_of(terms)), self.by_modality(terms, has)
        scores = []
        for name, each in self.modalities.items():
            own = terms.within(self.encoder.spans[name])
            found = [each.ensemble(rows, np.isnan(rows[:, :1]).sum(axis=1) == 0) for rows in own.written_out()]
            scores.append(np.concatenate(found, axis=1)[:, own.row[terms.is_row]])
        return self.has_of(terms.filled)[terms.is_row.nonzero()[0]], np.stack(scores, axis=2)

    def has_of(self, terms: Floats) -> Flags:
        """`has`, for encoded patients."""
        return np.stack([self.encoder.has(name, terms) for name in self.modalities], axis=1)

    def by_modality(self, terms: Floats, has: Flags) -> Floats:
        """members x patients x modalities x causes"""
        spans, pairs = self.encoder.spans, zip(self.modalities.items(), has.T, strict=True)
        return np.stack([each.ensemble(terms[:, spans[name]], theirs) for (name, each), theirs in pairs], axis=2)

    @property
    def _index(self) -> pd.Index:
        return pd.Index(list(self.modalities), name="modality")


def combined(mixes: tuple[Mix, ...], scores: Floats, has: Flags) -> Floats:
    """patients x modalities x causes -> patients x causes"""
    return (scores * slopes_of(mixes, has)).sum(1)


def slopes_of(mixes: tuple[Mix, ...], has: Flags) -> Floats:
    """patients x modalities x causes"""
    slopes = np.zeros((*has.shape, len(mixes)))
    for pattern, rows in patterns(has):
        slopes[rows] = np.stack([mix.given(pattern) for mix in mixes], axis=1)
    return slopes
