"""The further tables in a study, such as genes or radiomics. They are kept as uploaded, and joined when needed."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from survcore.data.cohort import Cohort
from survcore.data.modalities.join import Match, checked_names, ids_of, read_modality
from survcore.data.values import label_text
from survcore.errors import InputError
from survcore.fusion.encoder import CLINICAL, JoinedEncoder
from survcore.models.encoder import Encoder
from survcore.models.model import Model
from survcore.study.kept import Kept
from survcore.study.study import Study

TABLES = "tables"  # the part that lists the study's own. Whatever is made from them has it in its basis.
LONGEST_NAME = 30


@dataclass(frozen=True)
class Upload:
    name: str
    file_name: str
    part: str  # that holds the file


@dataclass(frozen=True)
class Uploads:
    files: tuple[Upload, ...] = ()


@dataclass(frozen=True, eq=False)
class Joining:
    """A table that no longer fits the cohort is a result too, and `problem` then says why."""

    match: Match | None
    problem: str = ""


def uploads(study: Study, listed: str = TABLES) -> tuple[Upload, ...]:
    return study.load(listed, Uploads).files if listed in study else ()


def files_of(study: Study, listed: str = TABLES) -> dict[str, Path]:
    return {each.name: study.path(each.part) for each in uploads(study, listed)}


def new_upload(name: str, file_name: str) -> Upload:
    return Upload(name, PureWindowsPath(file_name).name, f"table.{secrets.token_hex(4)}")


def read_by(model: Model) -> dict[str, tuple[str, ...]]:
    """The columns of each further table that a model reads."""
    return model.encoder.table_columns


def clinical_encoder(model: Model) -> Encoder:
    return model.encoder.clinical if isinstance(model.encoder, JoinedEncoder) else model.encoder


def add_table(study: Study, file_name: str, content: bytes) -> Study:
    """It is named after its file. One that cannot be joined changes nothing."""
    name, cohort = _free_name(file_name, uploads(study)), study.load("cohort", Cohort)
    match = read_modality(name, content, ids_of(cohort.features), cohort=cohort).match
    upload = new_upload(name, file_name)
    study = _relist(study, (*uploads(study), upload), {upload.part: content})
    kept = joining(study, upload)
    return study.save({kept.part: Joining(match)}, basis=kept.basis)


def remove_table(study: Study, upload: Upload) -> None:
    _relist(study, [each for each in uploads(study) if each != upload], {upload.part: None})


def rename_table(study: Study, upload: Upload, name: str) -> Study:
    if (name := label_text(name)) == upload.name:
        return study
    if any(each.name.casefold() == name.casefold() for each in uploads(study) if each != upload):
        raise InputError(f'Another table is called "{name}". Choose another name.')
    checked_names({name: b""})
    return _relist(study, [replace(each, name=name) if each == upload else each for each in uploads(study)], {})


def joining(study: Study, upload: Upload) -> Kept[Joining]:
    """How a table meets the cohort. It is worked out again when the cohort changes."""

    def make() -> Joining:
        cohort = study.load("cohort", Cohort)
        try:
            return Joining(
                read_modality(upload.name, study.path(upload.part), cohort.features.index, cohort=cohort).match
            )
        except InputError as error:
            return Joining(None, str(error))

    return Kept(study, f"joining-{upload.part}", Joining, ("cohort", upload.part), make, f'Matching "{upload.name}"')


def _relist(study: Study, files: Sequence[Upload], contents: dict[str, bytes | None]) -> Study:
    """Saving nothing first stops a tab whose list is out of date from writing over a newer one."""
    study.save(basis=[TABLES] * (TABLES in study))
    return study.save({TABLES: Uploads(tuple(files)), **contents}, fusing=None)


def _free_name(file_name: str, taken: Sequence[Upload]) -> str:
    stem = PureWindowsPath(file_name.removesuffix(".gz")).stem.removeprefix("data_")
    name = label_text(stem.replace(":", " ").replace("_", " ")[:LONGEST_NAME]) or "table"
    used = {CLINICAL, "fused", *(each.name.casefold() for each in taken)}
    return next(
        each for each in (name, *(f"{name} {n}" for n in range(2, len(used) + 2))) if each.casefold() not in used
    )
