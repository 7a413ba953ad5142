"""Whether a study's treatment was randomised. The answer goes with the cohort, since a new one may break it."""

from dataclasses import dataclass

from survcore.study.study import Study

PART = "allocation"


@dataclass(frozen=True)
class Allocation:
    randomised: bool


def randomised(study: Study) -> bool | None:
    """None until somebody has said, which is taken as no."""
    return said.randomised if (said := study.find(PART, Allocation)) else None


def say_randomised(study: Study, answer: bool) -> Study:
    return study.save({PART: Allocation(answer)}, basis=["cohort"])
