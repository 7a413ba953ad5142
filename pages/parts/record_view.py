"""The tests that came with a model in its file."""

import streamlit as st

from pages.parts import panel_view, text
from survcore.figures.training import leaderboard_table
from survcore.store.dossier import Tested
from survcore.study.modelling.scoring import shared_horizon
from survcore.study.modelling.trained import Trained
from survcore.study.sharing import received_dossier
from survcore.words import duration


def record_view(trained: Trained) -> None:
    """`trained` is the model as it was received."""
    dossier, record = received_dossier(trained.study), trained.model.record
    recalibrated = trained.model.kind == "recalibrated"
    tests = {
        "Its author's cohort" + ", before recalibration" * recalibrated: dossier and dossier.held_out,
        "The hospital it was recalibrated to" if recalibrated else "A second hospital": dossier and dossier.external,
    }
    if not dossier or not (names := [name for name, tested in tests.items() if tested]):
        text.answer("This model's file holds no test of it, so nothing here shows that its risks can be trusted.")
        st.markdown("Test it on your own patients, above, or ask its author for a file made with its tests.")
        return
    name = st.radio("Tested in", names, horizontal=True) if len(names) > 1 else names[0]
    if tested := tests[name]:
        _show(tested, shared_horizon(trained.study))
    if board := dossier.leaderboard:
        table = leaderboard_table(board, record.unit)
        text.detail("How did its author's models compare?", text.table, table, "leaderboard")
    st.caption(
        f"These results came with the model, which was trained on {record.date} on {record.patients:,} patients. "
        "A model often does worse away from home, so test it on your own patients too."
    )


def _show(tested: Tested, horizon: float) -> None:
    panel = tested.nearest(horizon)
    if (when := duration(panel.horizon, panel.unit)) != duration(horizon, panel.unit):
        st.info(f"The file has no test at {duration(horizon, panel.unit)}. This is the nearest, at {when}.")
    panel_view.overview(panel, tested.method)
    panel_view.scores_in_full(panel)
