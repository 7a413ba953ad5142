"""A model's tests at the other hospital, for a report or a model file. Whatever the study lacks is worked out now."""

from dataclasses import dataclass, replace

from survcore.data.cohort import Notice
from survcore.evaluate.case_mix import CaseMix
from survcore.study.kept import Kept
from survcore.study.modelling.hospital import MATCHING, Hospital, Matched, scoring_of
from survcore.study.modelling.recalibrating import retested
from survcore.study.modelling.scoring import Scoring
from survcore.study.modelling.trained import Trained


@dataclass(frozen=True)
class External:
    """`notices` are those that a test is to carry."""

    trained: Trained
    hospital: Hospital
    matched: Kept[Matched]

    @classmethod
    def of(cls, trained: Trained) -> "External | None":
        """None until the hospital's columns have been matched."""
        if MATCHING not in trained.study:
            return None
        hospital = Hospital(trained.study)
        study = (matched := hospital.matched()).saved()
        return cls(replace(trained, study=study), hospital, replace(matched, study=study))

    @property
    def mix(self) -> CaseMix:
        return self.matched.result().mix

    def unchanged(self, notices: tuple[Notice, ...]) -> Scoring:
        """Of the model as it was before any recalibration."""
        return scoring_of(self.trained.base, self.matched, notices)

    def retested(self, notices: tuple[Notice, ...]) -> Scoring:
        """Of a recalibrated model."""
        return retested(self.trained, self.matched.result().cohort, notices)
