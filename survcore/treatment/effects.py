"""One cause's hazard under every arm: one relative effect for everybody, and the departures that the data ask for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from survcore.stats.arrays import Floats, Integers
from survcore.treatment.fading import curves_in_time, fading_of
from survcore.treatment.likelihood import Exposure, Likelihood
from survcore.treatment.penalised import FREE, Derivatives, Groups, Point, Posterior, posterior, shrunk
from survcore.treatment.propensity import Propensity
from survcore.work.monitor import Monitor

TIME = -1  # stands for a column, where the effect varies over follow-up

# Prior standard deviations of a log hazard ratio: between two arms, and for a deviation of the propensity score.
ARM, SELECTION = 1.5, 1.0
# And of its change with a standard deviation of a column's line, of its waves, and of a curve in time.
LINE, WAVE, DRIFT = 0.3, 0.2, 0.3
WALK = 1.0  # over all of follow-up, of a random walk that lets the curves in time be wrong
COLUMN_ODDS, TIME_ODDS = 0.5, 0.25  # before the data: that some column modifies the effect, and that time does
MISFIT = 0.02  # the error in a log hazard ratio that no number of patients removes, since no model is exact
MOST_MODIFIERS = 6
FEWEST_IN_BLOCK = 5  # events that share a baseline rate


@dataclass(frozen=True, eq=False)
class Departure:
    """A way in which the relative effect may vary, as it looks from a fit that lacks it."""

    column: int
    layout: Floats  # arms x the effects it moves x coefficients, whose prior is standard normal
    places: Integers
    log_odds: float
    mode: Floats
    covariance: np.ndarray
    pull: Floats  # the fit's coefficients x its own: how they would give way to it


@dataclass(frozen=True, eq=False)
class Effects:
    """`layout` maps coefficients onto arms x (a log rate for each interval, then a weight for each term)."""

    likelihood: Likelihood
    groups: Groups
    contrasts: Floats  # arms x (arms - 1)
    layout: Floats
    fit: Posterior
    fading: Floats  # terms x intervals, the same under every arm
    modifiers: tuple[int, ...] = ()

    @classmethod
    def constant(
        cls, exposure: Exposure, cause: int, groups: Groups, propensity: Propensity, monitor: Monitor
    ) -> "Effects":
        """Shrinking a confounder's effect would hand the rest of it to the treatment. So the propensity scores, which
        are the directions in which the arms differ, are terms of their own that escape the penalty.
        """
        likelihood, (_, terms) = Likelihood(exposure, cause), exposure.x.shape
        share, intervals = np.bincount(exposure.arm) / len(exposure.arm), likelihood.intervals
        # Any two arms are a unit apart, so that nothing depends on which arm is listed first.
        contrasts = np.linalg.svd(np.eye(len(share)) - 1 / len(share))[0][:, :-1] / np.sqrt(2)
        contrasts -= share @ contrasts
        events = likelihood.observed[:, :intervals].sum(0)
        blocks, spread = _blocks(events), (exposure.x @ propensity.weights).std(0)
        scores = propensity.weights[:, spread > 0] / spread[spread > 0]

        # Whoever chose the arm may have known a value that went unrecorded. Those patients' arms may then differ for
        # that reason, so they get a contrast of their own, as free as the column is telling about the arm.
        sway = propensity.sway(exposure.x, groups).clip(max=1)
        on_rates, on_weights = np.split(np.eye(intervals + terms), [intervals], axis=1)
        parts = (
            (on_rates @ blocks, False, FREE),
            (on_rates.sum(1, keepdims=True), True, ARM**2),
            (on_weights @ scores, False, SELECTION**2),
            (on_weights[:, terms - len(sway) :] * sway, True, 1.0),
            (on_weights, False, np.nan),
        )
        layouts = [_by_arm(contrasts if differs else np.ones((len(share), 1)), basis) for basis, differs, _ in parts]
        fixed = np.repeat([variance for *_, variance in parts[:-1]], [each.shape[2] for each in layouts[:-1]])
        layout = np.concatenate(layouts, axis=2)
        crude = np.log((events @ blocks).clip(min=1e-9) / (exposure.spent.sum(0) @ blocks).clip(min=1e-12))
        start = np.pad(crude, (0, layout.shape[2] - len(crude)))
        fit = shrunk(_on(likelihood, layout), start, fixed, groups, monitor)

        risk = share @ (layout @ fit.mode)[:, intervals:]
        directions = np.column_stack([risk / max((exposure.x @ risk).std(), 1e-9), scores])
        if (fading := fading_of(likelihood, directions, monitor)).any():
            likelihood = Likelihood(exposure.faded(fading), cause)
            fit = shrunk(_on(likelihood, layout), fit.mode, fixed, groups, monitor)
        return cls(likelihood, groups, contrasts, layout, fit, fading)

    @property
    def estimate(self) -> Floats:
        return self.layout @ self.fit.mode

    @cached_property
    def _by_effect(self) -> Point:
        return self.likelihood(self.estimate)

    def varying(self, monitor: Monitor) -> "Effects":
        """With each departure added in turn that is more likely than not."""
        found = self
        while len(found.modifiers) < MOST_MODIFIERS and (departures := found._departures()):
            best = max(departures, key=lambda departure: departure.log_odds)
            if best.log_odds < 0:
                break
            added = np.zeros((*self.layout.shape[:2], len(best.mode)))
            added[:, best.places] = best.layout
            layout, more = np.concatenate([found.layout, added], axis=2), (0, len(best.mode))
            start, prior = np.pad(found.fit.mode, more), np.pad(found.fit.prior, more, constant_values=1)
            fit = posterior(_on(self.likelihood, layout), start, prior, monitor)
            found = replace(found, layout=layout, fit=fit, modifiers=(*found.modifiers, best.column))
        return found

    def draws(self, count: int, random: np.random.Generator) -> Floats:
        """count x arms x effects: plausible errors of the estimate.

        A departure that was left out may still be real, so it is in as many of the draws as its chance of that.
        That is half at most, so that a lead is established only if it holds both with it and without.
        """
        errors, coefficients = np.zeros((*self.layout.shape[:2], count)), _normal(self.fit.covariance, count, random)
        misfit = MISFIT * self.contrasts @ random.standard_normal((self.contrasts.shape[1], count))
        errors[:, : self.likelihood.intervals] += misfit[:, None]
        for each in self._departures():
            present = random.random(count) < 1 / (1 + np.exp(-np.clip(each.log_odds, -50, 0)))
            sizes = (each.mode[:, None] + _normal(each.covariance, count, random)) * present
            errors[:, each.places] += each.layout @ sizes
            coefficients += each.pull @ sizes
        return (errors + self.layout @ coefficients).transpose(2, 0, 1)

    def early_events(self) -> Floats:
        """3 x arms x intervals: the events so far, as observed, as expected, and as expected were the arms alike."""
        early = slice(self.likelihood.intervals)
        observed = self.likelihood.observed[:, early]
        expected, rates = observed - self._by_effect.gradient[:, early], self.estimate[:, :1]
        alike = expected * np.exp(rates.mean() - rates)
        return np.stack([observed, expected, alike * observed.sum(0) / alike.sum(0).clip(min=1e-300)]).cumsum(-1)

    def _departures(self) -> list[Departure]:
        """Each one's Bayes factor and posterior, from the score and information that this fit leaves unexplained."""
        if len(self.contrasts) == 1:
            return []
        gradient, information = self._by_effect.gradient, self._by_effect.information
        shared, found = information @ self.layout, []
        for column, (places, basis, odds) in self._candidates().items():
            layout = _by_arm(self.contrasts, basis)
            flat = layout.reshape(-1, layout.shape[2]).T
            score, cross = flat @ gradient[:, places].ravel(), flat @ shared[:, places].reshape(flat.shape[1], -1)
            own = flat @ (information[:, places[:, None], places] @ layout).reshape(flat.shape[1], -1)
            pull = self.fit.covariance @ -cross.T
            precision = np.eye(len(score)) + own + cross @ pull
            covariance = np.linalg.inv(precision)
            log_odds = np.log(odds) + (score @ covariance @ score - np.linalg.slogdet(precision)[1]) / 2
            found.append(Departure(column, layout, places, float(log_odds), covariance @ score, covariance, pull))
        return found

    def _candidates(self) -> dict[int, tuple[Integers, Floats, float]]:
        """By column: the effects that it moves, a basis for them scaled by the prior, and the prior odds."""
        intervals, columns = self.likelihood.intervals, np.unique(self.groups.column[self.groups.column >= 0])
        found = {}
        for column in columns.tolist():
            terms = np.flatnonzero(self.groups.column == column)
            is_wave = self.groups.is_wave[terms]
            sizes = np.where(is_wave, WAVE, LINE / np.sqrt((~is_wave).sum()))
            found[column] = (intervals + terms, np.diag(sizes), COLUMN_ODDS / len(columns))
        if (events := self.likelihood.observed[:, :intervals].sum(0)).any():
            share = events / events.sum()
            walk = np.tri(intervals)[:, 1:] * np.sqrt(1 / intervals)
            basis = np.hstack([DRIFT * curves_in_time(share), WALK * (walk - share @ walk)])
            found[TIME] = (np.arange(intervals), basis, TIME_ODDS)
        return {column: parts for column, parts in found.items() if column not in self.modifiers}


def _by_arm(contrasts: Floats, basis: Floats) -> Floats:
    """arms x effects x coefficients, with a coefficient for each contrast and each vector of the basis."""
    return (contrasts[:, None, :, None] * basis[:, None]).reshape(len(contrasts), len(basis), -1)


def _on(likelihood: Likelihood, layout: Floats) -> Derivatives:
    """Most coefficients are simply one effect, the same under every arm. Those are picked out, and not multiplied."""
    flat = layout.reshape(-1, layout.shape[2])
    effect = layout[0].argmax(0)
    mixed = np.flatnonzero((layout != (np.arange(layout.shape[1])[:, None] == effect)).any(axis=(0, 1)))
    mixing = layout[..., mixed]

    def mapped(by_effect: Point) -> Floats:
        information = by_effect.information.sum(0).take(effect, axis=0).take(effect, axis=1)
        information[:, mixed] = flat.T @ (by_effect.information @ mixing).reshape(len(flat), -1)
        information[mixed] = information[:, mixed].T
        return information

    def at(coefficients: Floats) -> Point:
        by_effect = likelihood(layout @ coefficients)
        return Point(by_effect.value, by_effect.gradient.ravel() @ flat, lambda: mapped(by_effect))

    return at


def _blocks(events: Floats) -> Floats:
    """intervals x blocks: runs of intervals, each with enough events for a rate of its own."""
    block, held = np.zeros(len(events), dtype=int), 0.0
    for interval in range(1, len(events)):
        held += events[interval - 1]
        fresh = min(held, events[interval:].sum()) >= FEWEST_IN_BLOCK
        block[interval], held = block[interval - 1] + fresh, 0.0 if fresh else held
    return np.eye(block[-1] + 1)[block]


def _normal(covariance: Floats, count: int, random: np.random.Generator) -> Floats:
    """coefficients x count. Their mean is 0 and, with draws enough, their covariance is exact."""
    normal = random.standard_normal((count // 2, len(covariance)))
    if len(covariance) < len(normal):
        normal = np.linalg.qr(normal).Q * np.sqrt(len(normal))
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(min=0)) @ vectors.T @ np.vstack([normal, -normal]).T
