"""Deleting a study: its jobs, its folder, and what is held of it in memory."""

from survcore.study.intake import forget_files
from survcore.study.jobs import stop_jobs
from survcore.study.study import delete_study


def remove_study(identity: str) -> None:
    stop_jobs(identity)
    delete_study(identity)
    forget_files()
