"""The Train page's settings."""

from typing import Any

import streamlit as st

from survcore.models.network_settings import LARGE_COHORT, WHEN_LARGE, NetworkSettings
from survcore.nets.layers import ACTIVATIONS
from survcore.study.modelling.trained import Request
from survcore.study.modelling.training import PUBLISHED

SEARCHES = {0.0: "No search", 5.0: "About half a minute", 20.0: "About 2 minutes", 100.0: "About 10 minutes"}


def train_settings(last: Request) -> Request:
    """The widgets start from the last request."""
    usual = NetworkSettings(**last.settings)
    settings: dict[str, Any] = {}
    left, right = st.columns(2)
    settings["search"] = left.selectbox(
        "Search for better settings",
        list(SEARCHES),
        list(SEARCHES).index(usual.search) if usual.search in SEARCHES else 0,
        SEARCHES.__getitem__,
        help="The search is repeated inside each round of testing, so the scores stay honest. Times are for 5 rounds.",
    )
    published = right.multiselect(
        "Also test the papers' own recipes",
        list(PUBLISHED),
        last.published,
        lambda name: PUBLISHED[name][1],
        placeholder="None",
        help="These train much more slowly.",
    )
    with st.container(horizontal=True):
        rounds = "The folds of cross-validation: usually 5, and 2 in a very large cohort with many events."
        folds = st.number_input("Rounds of testing", 2, 20, last.folds, help=rounds, placeholder="As usual")
        seed = st.number_input("Seed", 0, 10**9, last.seed, help="The same seed gives the same result.")
        settings["members"] = st.number_input("Networks in each ensemble", 5, 100, usual.members, 5)
        devices = {"auto": "GPU for a large cohort", "cpu": "CPU"}
        device = st.selectbox("Train on", list(devices), list(devices).index(last.device), devices.__getitem__)
    with st.container(horizontal=True):
        layers = st.number_input("Hidden layers", 1, 6, len(usual.hidden))
        settings["hidden"] = [st.number_input("Units in each", 4, 512, usual.hidden[0], 8)] * layers
        settings["activation"] = st.selectbox(
            "Activation", list(ACTIVATIONS), list(ACTIVATIONS).index(usual.activation)
        )
        settings["dropout"] = st.number_input("Dropout", 0.0, 0.9, usual.dropout, 0.05)
        settings["rate"] = st.number_input("Learning rate", 0.0001, 0.5, usual.rate, 0.005, "%g")
        eased = f"Left as it is, it becomes {WHEN_LARGE['weight_decay']} for over {LARGE_COHORT:,} patients."
        settings["weight_decay"] = st.number_input("Weight decay", 0.0, 5.0, usual.weight_decay, 0.05, help=eased)
    return Request(settings, published, folds, seed, device)
