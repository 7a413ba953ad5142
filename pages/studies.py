"""Studies: start one from a file or a demo, or go back to a saved one."""

from datetime import datetime

import streamlit as st

from pages.parts import session
from pages.parts.model_file import open_file
from pages.parts.text import escape
from pages.parts.upload import FORMATS, upload
from pages.server import memory
from survcore.study.cohort.demos import DEMOS
from survcore.study.folders import studies_folder
from survcore.study.jobs import find_job
from survcore.study.owner import SOLE_USER, owner
from survcore.study.study import RECEIVED, Study, list_studies
from survcore.study.warm import warm_up
from survcore.work.workers import has_cluster

STEPS = {
    "1. Confirm your cohort": "Survcore proposes the time, the event and the treatment, and you check one sentence.",
    "2. Train and test": "One button fits several models and tests each on patients it has not seen.",
    "3. Consult": "See a patient's curve beside patients like them, and print it on one page.",
}


def delete(identity: str) -> None:
    warm_up().wait()
    from survcore.study.removal import remove_study

    remove_study(identity)
    memory.forget(identity)


def delete_button(identity: str, name: str) -> None:
    with st.popover("Delete", type="tertiary", key=f"ask-{identity}"):
        st.markdown(f"Delete **{escape(name)}**, with its copy of the file and its models? This cannot be undone.")
        st.button("Delete for good", key=f"delete-{identity}", type="primary", on_click=delete, args=(identity,))


def rename(study: Study) -> None:
    study.save(name=" ".join(st.session_state[f"name-{study.id}"].split()))


def stage(study: Study) -> tuple[str, str]:
    """How far the study has got, and the page to carry on from."""
    if (job := find_job(study.id, "training")) and job.running:
        return "training now", "train"
    if RECEIVED in study:
        return "from a model file", "patient"
    if "training" in study:
        return "model trained", "patient"
    if "fusion" in study or study.choice("fusing"):
        return "tables fused" if "fusion" in study else "fusing its tables", "fusion"
    if any(part.startswith("model.") for part in study.manifest.parts):
        return "model trained", "patient"
    if study.choice("pending"):
        return "training was interrupted, and goes on when opened", "train"
    return ("not trained yet", "train") if "cohort" in study else ("outcome not confirmed yet", "data")


studies, problems = list_studies()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Studies" if studies else "Welcome to Survcore", anchor=False)
    open_file()
alone = owner() == SOLE_USER
privacy = "Nothing leaves this computer." if alone else "Your studies stay on this server, hidden from its other users."
if has_cluster():
    privacy = "Training sends patients' values and outcomes, without their IDs, to your computing cluster."
st.markdown(f"From a cohort export to a tested survival model, a patient's curve and a PDF. {privacy}")

own, *offers = st.columns([1.5] + [1] * len(DEMOS), border=True)
with own:
    st.subheader("Start from your file", anchor=False)
    st.markdown(FORMATS)
    upload()
for column, (key, demo) in zip(offers, DEMOS.items(), strict=True):
    with column, st.container(height="stretch", vertical_alignment="distribute"):
        about = st.container()
        about.subheader(f"Demo: {demo.title}", anchor=False)
        about.markdown(f"{demo.about} :gray[{demo.source}.]")
        if st.button("Try it", key=f"demo-{key}", type="secondary" if studies else "primary", width="stretch"):
            with st.spinner("Opening"):
                warm_up().wait()
                from survcore.study.cohort.intake import start_demo
                from survcore.study.modelling import fusing
                from survcore.study.modelling.trained import Request
                from survcore.study.modelling.training import start_training

                started = start_demo(demo)
                if demo.further:
                    fusing.start_fusing(started, fusing.Request())
                else:
                    start_training(started, Request())
            session.switch(started, "fusion" if demo.further else "patient")

if studies or problems:
    st.subheader("Saved studies", anchor=False)
else:
    st.space("small")
    for column, (title, step) in zip(st.columns(len(STEPS), gap="large"), STEPS.items(), strict=True):
        column.markdown(f"#### {title}\n:gray[{step}]", anchors=False)
for study in studies:
    progress, next_page = stage(study)
    changed = datetime.fromisoformat(study.manifest.updated).astimezone()
    facts = filter(None, [study.choice("size"), progress, f"last used {changed.day} {changed:%B %Y, %H:%M}"])
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        badge = " :blue-badge[Current study]" * (study.id == st.session_state.get("study"))
        st.markdown(f"**{escape(study.name)}**{badge}  \n:gray[{' · '.join(facts)}]", width="stretch")
        with st.popover("Rename", type="tertiary", key=f"rename-{study.id}"):
            st.text_input("Name", study.name, 80, key=f"name-{study.id}", on_change=rename, args=(study,))
        delete_button(study.id, study.name)
        if st.button("Open", key=f"open-{study.id}"):
            session.switch(study, next_page)
for identity, problem in problems.items():
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(escape(problem), width="stretch")
        delete_button(identity, "this study")
if studies:
    st.caption("Studies are saved as you work" + (f", in {escape(studies_folder())}." if alone else "."))
