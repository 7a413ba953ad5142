"""Another hospital's genes or scans, for a model that reads them."""

from functools import partial

import streamlit as st

from pages.parts import text
from pages.parts.model_choice import warn_of_loss
from pages.parts.upload import show_refusals, take_files
from survcore.study.modelling.hospital import Hospital


def hospital_tables(hospital: Hospital) -> None:
    if not hospital.reads:
        return
    show_refusals()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        st.markdown("**This hospital's further tables**", width="stretch")
        for place, name in enumerate(hospital.reads):
            upload = hospital.tables.get(name)
            label = text.escape(f"{name}: {upload.file_name}" if upload else f"Add {name}")
            key = f"hospital-table-{place}-{upload and upload.part}"
            with st.popover(label, icon=f":material/{'check' if upload else 'upload'}:", key=key):
                warn_of_loss(hospital.study, "Changing the tables", of=hospital.trained.name)
                st.caption("It needs the same features as your own table, measured and scaled in the same way.")
                take_files(f"The hospital's {name}", partial(hospital.give_table, name))
                if upload and st.button("Remove this table", f"remove-{key}", icon=":material/delete:"):
                    hospital.drop_table(name)
                    st.rerun()
