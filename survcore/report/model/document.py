"""Putting the model report together: its first page, its sections in order, and their figures."""

from collections.abc import Iterator

from survcore.evaluate.sample_size import sample_size
from survcore.figures.fusion import verdict
from survcore.impute.missingness import missingness
from survcore.report.drawing import to_svg
from survcore.report.model import analyses, patients, performance
from survcore.report.model.blocks import Block
from survcore.report.model.findings import Findings
from survcore.report.model.limits import limitations
from survcore.report.model.methods import methods
from survcore.report.model.tripod import checklist
from survcore.report.patient import letterhead
from survcore.report.typeset import typeset
from survcore.store.model_file import fingerprint
from survcore.words import count, duration, labelled
from survcore.work.monitor import Monitor, Progress

WIDTH, GUTTER = 480, 16  # points, as in assets/reports/model.typ


def write_report(found: Findings, monitor: Monitor) -> bytes:
    blocks = sections(found)
    figures = [block for block in blocks if block["kind"] == "figure"]
    for done, block in enumerate(figures):
        monitor.report(Progress(0.9 * done / len(figures), stage=f"Drawing figure {done + 1} of {len(figures)}"))
        width = (block["width"] * WIDTH + GUTTER) / len(block["panels"]) - GUTTER
        block["panels"] = [to_svg(panel, width) for panel in block["panels"]]
    monitor.report(Progress(0.9, stage="Setting the pages"))
    content = {
        **letterhead("", found.study),
        "patient": f"{found.base_title} model {fingerprint(found.model)}{found.title.removeprefix(found.base_title)}",
        "summary": list(_summary(found)),
        "warnings": [*found.doubts, *filter(None, [_origin(found)])],
        "absent": list(found.absent.items()),
        "blocks": blocks,
    }
    return typeset("model", content)


def sections(found: Findings) -> list[Block]:
    cohort = found.cohort
    size, overview = (None, None) if cohort is None else (sample_size(cohort), missingness(cohort))
    blocks = [
        *patients.patients(found),
        *(patients.missing_values(found, overview) if overview else ()),
        *methods(found, size),
        *performance.comparison(found),
        *performance.validation(found),
        *analyses.treatment(found),
        *analyses.features(found),
        *analyses.fusion(found),
        *limitations(found, size, overview),
    ]
    blocks = [block for block in blocks if block.get("text") != "" and block.get("items") != []]
    # Lists repeat notices, which quote columns by their names in the file.
    labels = cohort.labels if cohort else {each.name: each.label for each in found.model.encoder.schema.columns}
    for block in blocks:
        if block["kind"] in ("bullets", "cautions"):
            block["items"] = [labelled(item, labels) for item in block["items"]]
    return [*blocks, *checklist(found, {block["key"] for block in blocks if block["kind"] == "section"})]


def _origin(found: Findings) -> str:
    local = "This model is recalibrated to another hospital, and is meant for that hospital's patients."
    return local * (found.model is not found.base)


def _summary(found: Findings) -> Iterator[tuple[str, str]]:
    record, features = found.model.record, len(found.model.encoder.schema.columns)
    yield (
        "Model",
        f"The {found.base_title} model predicts {found.causes[0]} from {count(features, 'predictor')}. It was trained "
        f"on {count(record.patients, 'patient')} with {count(record.events, 'event')}, followed for up to "
        f"{duration(record.follow_up, found.unit)}.",
    )
    before = ", before recalibration" * (found.model is not found.base)
    tests = (
        (f"Cross-validation{before}", found.own),
        (f"Another hospital{before * (not found.external_as_received)}", found.external),
        ("After recalibration", found.retested),
    )
    for name, scored in tests:
        if scored:
            yield name, f"{scored.panel.headline} Harrell's C is {scored.panel.results['harrell_c'].text()}."
    if not (found.external or found.retested):
        yield "Another hospital", "Not tested."
    if found.recommender and found.recommender.evidence:
        yield "Treatment", found.recommender.evidence.headline
    if found.selection:
        yield "Stable features", found.selection.sentence
    if found.fusion:
        yield "Further tables", verdict(found.fusion)
