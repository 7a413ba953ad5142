"""Offering the report on the model in use. It is made afresh each time, so it is never out of date."""

import streamlit as st

from pages.parts import text
from pages.parts.downloads import download
from survcore.errors import InputError
from survcore.study.study import open_study
from survcore.work.monitor import Monitor, Progress


def report_button(study_id: str) -> None:
    if st.button("Model report", icon=":material/description:", help="The whole study as a PDF, to write a paper from"):
        _report(study_id)


@st.dialog("Model report")
def _report(study_id: str) -> None:
    bar = st.progress(0.0, "Starting")

    def follow(progress: Progress) -> None:
        bar.progress(progress.fraction, progress.stage)

    from survcore.report.model.document import write_report
    from survcore.study.reporting import GATHERING, findings

    try:
        found = findings(open_study(study_id), Monitor(follow).part(0.0, GATHERING))
        report = write_report(found, Monitor(follow).part(GATHERING, 1.0))
    except InputError as error:
        bar.error(text.escape(error), icon=":material/error:")
        return
    bar.markdown(
        f"The report on the **{text.escape(found.title)}** model is ready, with its patients, methods, results and "
        "limitations. It names no patient."
    )
    download("Download the report", "model-report.pdf", lambda: report, primary=True)
    if found.absent:
        lacking = text.bullets(f"{page}: {what}" for page, what in found.absent.items())
        st.caption(f"To add more to it, first work these out on their pages.\n\n{lacking}")
