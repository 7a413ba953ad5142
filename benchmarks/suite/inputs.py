"""One simulated registry at one size, and what is made from it. The first cell to need a thing makes it for all."""

import os
import pickle
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import survcore as sc
from benchmarks.scale import write_registry
from survcore.study.cohort import intake
from survcore.study.jobs import Job
from survcore.study.modelling.trained import Request
from survcore.study.modelling.training import run_training
from survcore.study.preparing import start_preparing
from survcore.study.study import Study, delete_study, list_studies

ROLES = {"time": "time_days", "event": "death", "id": "patient_id", "treatment": "treatment"}
GENES = 30  # in the further table of a cohort that is not wide


@dataclass(frozen=True)
class Inputs:
    folder: Path
    patients: int
    features: int

    @property
    def wide(self) -> bool:
        return self.features > self.patients

    def made(self, name: str, write: Callable[[Path], object]) -> Path:
        """A cell that is stopped leaves nothing half written under the name."""
        if not (path := self.folder / name).exists():
            write(draft := self.folder / f"{os.getpid()}-{name}")
            draft.rename(path)
        return path

    def kept(self, name: str, make: Callable[[], Any]) -> Any:
        return pickle.loads(self.made(name, lambda path: path.write_bytes(pickle.dumps(make()))).read_bytes())

    def clinical_file(self) -> Path:
        def write(path: Path) -> None:
            write_registry(path, self.patients)
            pyarrow.csv.write_csv(pyarrow.csv.read_csv(path).rename_columns({"test_1": "age"}), path)

        return self.made("clinical.csv", write)

    def genes_file(self) -> Path:
        return self.made("genes.csv", lambda path: pyarrow.csv.write_csv(self._with_genes(["patient_id"]), path))

    def file(self) -> Path:
        """The registry, with its genes if it is wide."""
        if not self.wide:
            return self.clinical_file()
        return self.made("cohort.csv", lambda path: pyarrow.csv.write_csv(self._with_genes(None), path))

    def cohort(self) -> sc.Cohort:
        return self.kept("cohort", lambda: sc.read_cohort(self.file(), **ROLES))

    def joined(self) -> sc.Cohort:
        return self.kept(
            "joined", lambda: sc.read_cohort(self.clinical_file(), modalities={"genes": self.genes_file()}, **ROLES)
        )

    def complete(self) -> sc.Cohort:
        """Numbers only, with no gaps, since the peers take nothing else. The treatment is a column like any other."""

        def make() -> sc.Cohort:
            cohort = self.cohort()
            numbers = pd.get_dummies(cohort.features, drop_first=True, dtype=float)
            # The copy is one matrix, as a cohort that was read is.
            return sc.Cohort(numbers.fillna(numbers.median()).copy(), cohort.time, cohort.event, cohort.unit)

        return self.kept("complete", make)

    def treated(self) -> sc.Cohort:
        """The complete cohort with its treatment named."""
        cohort = self.complete()
        arms = pd.Categorical.from_codes(cohort.features["treatment_B"].astype(int), ["A", "B"])
        features = cohort.features.drop(columns="treatment_B").assign(treatment=arms)
        return replace(cohort, features=features, treatment="treatment")

    def model(self, kind: str) -> sc.Model:
        """Of the complete cohort."""
        return self.kept(kind, lambda: sc.train(self.complete(), kind))

    def confirmed(self, file: Path | None = None) -> Study:
        return intake.confirm(intake.start_study("cohort.csv", (file or self.file()).read_bytes()))

    def trained(self) -> Study:
        """A fresh copy, in the working folder, of a study as training in the dashboard leaves it, using the blend."""

        def write(home: Path) -> None:
            with patch.dict(os.environ, SURVCORE_HOME=str(home)):
                study = run_training(self.confirmed(), Request(folds=2), Job()).save(model="blend")
                if preparing := start_preparing(study):
                    preparing.finished.wait()

        for earlier in list_studies()[0]:
            delete_study(earlier.id)
        shutil.copytree(self.made("trained", write), Path.cwd(), dirs_exist_ok=True)
        return list_studies()[0][0]

    def _with_genes(self, columns: list[str] | None) -> pa.Table:
        table = pyarrow.csv.read_csv(self.clinical_file())
        count = self.features - (table.num_columns - 3) if self.wide else GENES
        genes = np.random.default_rng(1).normal(8, 2, (count, self.patients)).round(2)
        kept = {name: table[name] for name in columns or table.column_names}
        return pa.table(kept | {f"gene{place}": values for place, values in enumerate(genes)})
