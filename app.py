"""The dashboard's navigation and response headers. Start it with the `survcore` command."""

import streamlit as st

from pages.parts import session
from pages.parts.preload import preload_charts
from pages.parts.text import escape, show_error
from pages.server import hosting, memory
from survcore.guards import keep_values_out_of_logs
from survcore.locations import ASSETS
from survcore.study.warm import warm_up
from survcore.words import RESEARCH_ONLY

SECTIONS = {
    "": [("studies", "Studies", "folder_open")],
    "Build": [
        ("data", "Data", "table_view"),
        ("missing", "Missing values", "healing"),
        ("train", "Train", "model_training"),
        ("fusion", "Fusion", "join_inner"),
    ],
    "Check": [("validate", "Validate", "fact_check"), ("features", "Causal features", "account_tree")],
    "Consult": [("patient", "Patient", "person"), ("treatment", "Treatment", "medication")],
}


def main() -> None:
    st.set_page_config("Survcore", str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=208)
    st.logo(str(ASSETS / "logo.svg"), size="large", icon_image=str(ASSETS / "icon.svg"))
    st.html(ASSETS / "dashboard.css")
    pages = {
        section: [st.Page(session.page(name), title=title, icon=f":material/{icon}:") for name, title, icon in entries]
        for section, entries in SECTIONS.items()
    }
    chosen = st.navigation(pages, expanded=True)
    study = session.begin()
    if study is not None:
        st.sidebar.markdown(f":gray[Open study]  \n**{escape(study.name)}**")
    hosting.show_account()
    st.sidebar.caption(RESEARCH_ONLY)
    if chosen.title != "Studies" and not warm_up().is_set():
        with st.spinner("Starting up"):
            warm_up().wait()
    chosen.run()
    if chosen.title == "Studies":
        preload_charts()
    warm_up()


keep_values_out_of_logs()
secrets, middleware = hosting.set_up()
app = st.App(main, secrets=secrets, middleware=middleware, lifespan=memory.lifespan, on_script_error=show_error)
