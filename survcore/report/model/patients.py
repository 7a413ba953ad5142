"""Who was studied: the flow from rows to patients, the outcome, Table 1, and the gaps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from survcore.causes import free_of
from survcore.data.account import Account
from survcore.data.cohort import Cohort, aalen_johansen, kaplan_meier
from survcore.data.describe import TABLE_ONE_NOTE, median_follow_up, table_one, without_repeats
from survcore.data.features import BY_CHOICE
from survcore.figures import fill_check, gaps
from survcore.figures.curves import causes_figure, kaplan_meier_figure, start_note
from survcore.figures.flow import flow_figure
from survcore.impute.missingness import Missingness
from survcore.report.model.blocks import Block, figure, paragraph, section, subsection, table
from survcore.report.model.findings import Findings
from survcore.words import count, duration, joined, labelled, listing, share

MOST_CHARACTERISTICS = 30
MOST_ARMS = 4  # that get a column each
MOST_REASONS = 12


def patients(found: Findings) -> Iterator[Block]:
    yield section("Patients", "patients")
    cohort, account = found.cohort, found.account
    if cohort is None or account is None:
        record = found.model.record
        yield paragraph(
            f"The model was trained on {count(record.patients, 'patient')} with {count(record.events, 'event')} "
            f"({found.causes[0]}), followed for up to {duration(record.follow_up, found.unit)}. It came in a model "
            "file, without its cohort, so the flow of patients, Table 1 and the missing values can be "
            "reported only from the study that trained it."
        )
        return
    everyone = "Each row of the file is a patient, and none was left out." * (len(account.flow) == 1)
    yield paragraph(everyone, labelled(account.sentence, cohort.labels), _follow_up(cohort))
    if not everyone:
        yield figure("From the rows of the file to the patients studied", flow_figure(account.flow))
    yield _outcome(cohort)
    yield subsection("Characteristics", "characteristics")
    yield from _characteristics(found, cohort)
    yield from _kept_out(account, cohort.labels)


def _follow_up(cohort: Cohort) -> str:
    followed, median = median_follow_up(cohort), kaplan_meier(cohort).median
    since = " from entry" * (cohort.entry is not None)
    free = "survival" if free_of(cohort.causes) == "alive" else "time to any event"
    span = "could not be estimated" if followed is None else f"was {duration(followed, cohort.unit)}"
    reached = "not reached" if median is None else duration(median, cohort.unit)
    return f"Median follow-up{since} {span} (reverse Kaplan-Meier), and median {free} was {reached}."


def missing_values(found: Findings, overview: Missingness) -> Iterator[Block]:
    yield section("Missing values", "missing")
    if not overview.missing_cells:
        yield paragraph("No value of any clinical predictor was missing.")
    else:
        yield paragraph(
            f"The clinical predictors lacked {count(overview.missing_cells, 'value')} "
            f"({share(overview.missing_cells / overview.cells)}), in "
            f"{count(overview.columns_with_gaps, 'column')}. In all, {overview.complete_patients:,} of "
            f"{count(overview.patients, 'patient')} ({share(overview.complete_patients / overview.patients)}) "
            "had every value. No patient was left out for lacking a predictor.",
            gaps.caution(overview),
        )
        yield figure("Missing values, by column and pattern", gaps.gaps_figure(overview), note=gaps.gaps_note(overview))
    if check := found.fill_check:
        yield paragraph("Known values were hidden and filled again, to check the filling.", fill_check.verdict(check))
        note = joined("The shaded row is the method that the models use.", fill_check.check_note(check))
        yield figure("How well hidden values were filled", fill_check.check_figure(check), note=note)


def _outcome(cohort: Cohort) -> Block:
    whole, bands = kaplan_meier(cohort), "Shading is the 95% confidence interval."
    note = joined(bands, start_note(whole.start, cohort.unit, cohort.causes))
    if len(cohort.causes) == 1:
        drawn = kaplan_meier_figure({"Whole cohort": whole}, cohort.unit, cohort.causes)
        return figure("Kaplan-Meier curve of the whole cohort", drawn, note=note)
    curves = [aalen_johansen(cohort, code + 1) for code in range(len(cohort.causes))]
    drawn = causes_figure(curves, cohort.unit, cohort.causes)
    return figure("Cumulative incidence of each event (Aalen-Johansen)", drawn, note=note)


def _characteristics(found: Findings, cohort: Cohort) -> Iterator[Block]:
    names = cohort.features.columns
    if wide := len(names) > MOST_CHARACTERISTICS:
        ranked = dict.fromkeys(name for name in (cohort.treatment, *found.reference.order, *names) if name in names)
        names = names[names.isin(list(ranked)[:MOST_CHARACTERISTICS])]
    by = cohort.treatment if cohort.treatment and cohort.features[cohort.treatment].nunique() <= MOST_ARMS else None
    cut = (
        f"Of {count(cohort.features.shape[1], 'clinical predictor')}, these are the {len(names)} that go most closely "
        "with the model's risk."
    )
    cells = without_repeats(table_one(cohort, by, names))
    yield table("Characteristics of the patients", cells, joined(TABLE_ONE_NOTE, cut * wide))


def _kept_out(account: Account, labels: Mapping[str, str]) -> Iterator[Block]:
    reasons: dict[str, list[str]] = defaultdict(list)
    for use in account.set_aside:
        if use.role == "kept out":
            reason = "Left out by the analyst." if use.reason == BY_CHOICE else labelled(use.reason, labels)
            reasons[reason].append(use.label)
    if reasons:
        shown = sorted(reasons, key=lambda reason: -len(reasons[reason]))[:MOST_REASONS]
        rest = sum(len(labels) for reason, labels in reasons.items() if reason not in shown)
        cells = {"Columns": [listing(reasons[reason], most=12) for reason in shown], "Reason": shown}
        note = f"{count(rest, 'more column')} had other reasons." * bool(rest)
        yield table("Columns of the file that are not predictors", cells, note)
