"""The one-page handout that a patient takes home."""

from collections.abc import Sequence
from typing import Any

from survcore.causes import free_of
from survcore.figures import benefit as told
from survcore.figures.evidence import unlike_a_trial
from survcore.figures.icons import icon_array
from survcore.figures.options import Options
from survcore.report.drawing import to_svg
from survcore.report.patient import fewer, letterhead, value_list
from survcore.report.typeset import typeset
from survcore.treatment.comparison import Option
from survcore.treatment.recommender import Recommender
from survcore.words import count, of_hundred, shortened


def handout(options: Options, order: tuple[str, ...], patient: str, study: str, notes: Sequence[str] = ()) -> bytes:
    """`order` ranks the columns, for when they do not all fit. `notes` are printed as cautions."""
    recommender, comparison = options.recommender, options.comparison
    table, supported = told.benefit_table(options), {each.arm: each for each in comparison.options}
    late = [each.sentence for each in recommender.late_starts if each.sentence in comparison.warnings]
    outside = fewer([each for each in comparison.warnings if each not in late])
    cautions = [told.supposing(options), *outside, *late, unlike_a_trial(recommender), *notes]
    remarks = [each.text for each in recommender.notices if each.warning and each.text not in comparison.warnings]
    if comparison.worthwhile:
        remarks.append(f"A gain of under {100 * comparison.worthwhile:.0f} in 100 was counted as not worthwhile.")
    headline, qualified = map(_to_patient, told.headline(options))
    content = {
        **letterhead(patient, study),
        **value_list(recommender.schema.columns, options.values | options.changes, order, comparison.note),
        "headline": headline,
        "qualified": qualified,
        "warnings": list(filter(None, cautions)),
        "when": options.when,
        "arrays": [_array(options, arm, supported.get(arm)) for arm in (options.comparator, options.arm)],
        "benefit": _to_patient(" ".join(told.benefit_sentences(options))),
        "figure": to_svg(told.arms_figure(options, height=285), width=285) if supported else None,
        "table": [list(table), *zip(*table.values(), strict=True)],
        "caption": told.reading_note(options),
        "source": _source(recommender),
        "limits": (
            f"It counts only the chance of being {options.outcome}. It leaves out side effects, quality of life and "
            "what matters to you, so talk these over with your doctor. It describes a group of people like you, and "
            "nobody can tell which of the 100 you will be."
        ),
        "remarks": " ".join(remarks),
    }
    return typeset("handout", content)


def _to_patient(text: str) -> str:
    return text.replace("patients like this", "people like you").replace("These data cannot", "These records cannot")


def _array(options: Options, arm: str, option: Option | None) -> dict[str, Any]:
    title = shortened(options.title(arm), 60)
    if option is None:
        return {"title": title, "icons": None, "people": []}
    people = round(100 * option.chance.free)
    counts = of_hundred(people), of_hundred(100 - people)
    free = min(max(people, 1), 99)  # an estimate is never certain, so no array is all of one colour
    colours = options.colours[arm], told.NEITHER
    labels = free_of(options.recommender.basis.causes), options.otherwise
    icons = icon_array(list(zip((free, 100 - free), colours, strict=True)))
    return {"title": title, "icons": icons, "people": list(zip(counts, colours, labels, strict=True))}


def _source(recommender: Recommender) -> str:
    patients = count(sum(recommender.basis.patients.values()), "earlier patient")
    if trial := recommender.trial:
        return (
            f"The effect of {trial.treatment} is not from our own records. It comes from {trial.text}. A ratio under "
            "1 means a lower risk with the treatment, and over 1 a higher one. We assume that it holds for you, and "
            f"that it lasts. The outlook with {recommender.names[recommender.arms[0]]} comes from the records of "
            f"{patients}."
        )
    if recommender.basis.randomised:
        return (
            f"They come from the records of {patients} whose treatment was chosen by chance (a randomised trial). "
            "That is the fairest way to compare treatments."
        )
    return (
        f"They come from the records of {patients}, whose treatment is not known to have been chosen by chance (it is "
        "treated as not randomised). We allowed for the recorded differences between them, but something that was "
        "never recorded could explain some or all of the gain or loss."
    )
