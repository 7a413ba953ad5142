"""Watching a background job."""

import streamlit as st

from pages.parts.text import escape
from survcore.study.jobs import Job, find_job
from survcore.study.study import Study


def show_job(study: Study, name: str, losses: bool = False, alone: bool = True) -> bool:
    """Whether the job is running. If `alone`, its progress is then the rest of the page. Say if it did not finish."""
    job = find_job(study.id, name)
    if job is not None and job.running:
        _watch(job, losses)
        if alone:
            st.stop()
        return True
    if job is not None and job.error:
        (st.info if job.cancel.is_set() else st.error)(escape(job.error))
    return False


@st.fragment(run_every=0.4)
def _watch(job: Job, losses: bool) -> None:
    if not job.running:
        st.rerun()
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.progress(job.fraction, "Stopping" if job.cancel.is_set() else escape(job.step))
            st.button("Cancel", f"cancel-{id(job)}", on_click=job.cancel.set, disabled=job.cancel.is_set())
        st.caption("This goes on if you refresh or leave the page.")
        if losses and job.losses:
            from pages.parts.charts import chart
            from survcore.figures.losses import loss_figure

            for column, (title, curve) in zip(st.columns(2), list(job.losses.items())[-2:], strict=False):
                with column:
                    st.markdown(f"**{title}**")
                    chart(loss_figure(list(curve)), f"losses-{title}")
