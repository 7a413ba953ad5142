"""A saved study: a folder of files that never change, and a manifest that says which of them are current."""

import json
import re
import secrets
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock

from survcore.errors import InputError
from survcore.store.atomic import not_saved, write_atomically
from survcore.study.folders import folder_of, new_folder, publish, remove, studies_folder, tidy

FORMAT = 4
MANIFEST = "study.json"
# A study made from a model file has the part RECEIVED, and what came with the model as DOSSIER.
RECEIVED, DOSSIER = "received", "dossier"

Stored = TypeVar("Stored")


class Outdated(InputError):
    """The study changed while this result was being made, so the result no longer belongs to it."""


@dataclass(frozen=True)
class Part:
    """`basis` lists the parts it was made from. When one of them is replaced, this part goes with it."""

    file: str
    basis: list[str]


@dataclass(frozen=True)
class Manifest:
    name: str
    updated: str
    parts: dict[str, Part] = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)  # small JSON values, such as the patient on screen


@dataclass(frozen=True)
class Study:
    """The study as it was when opened. Saving returns the study as it is afterwards."""

    folder: Path
    manifest: Manifest

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        return self.manifest.name

    def __contains__(self, part: str) -> bool:
        return part in self.manifest.parts

    def reopened(self) -> "Study":
        """The study as it is now, with whatever a job or another tab has saved since."""
        return replace(self, manifest=_read(self.folder))

    def version(self, part: str) -> str:
        """A token that changes whenever the part does."""
        return self.manifest.parts[part].file

    def path(self, part: str) -> Path:
        return self.folder / self.version(part)

    def load(self, part: str, hint: type[Stored]) -> Stored:
        return _loader(self.folder.parent)(self.path(part), cast(Hashable, hint))

    def find(self, part: str, hint: type[Stored]) -> Stored | None:
        return self.load(part, hint) if part in self else None

    def choice(self, name: str, default: Any = None) -> Any:
        return self.manifest.choices.get(name, default)

    def save(
        self,
        parts: Mapping[str, Any] | None = None,
        *,
        basis: Iterable[str] = (),
        name: str | None = None,
        reworded: bool = False,
        **choices: Any,
    ) -> "Study":
        """Store parts (bytes or dataclasses; None removes one) and choices, all or nothing.

        Parts that are only `reworded` keep their own basis, and whatever was made from them stays.
        """
        basis, contents = list(basis), {part: _as_bytes(value) for part, value in (parts or {}).items()}
        with _locked(self.folder):
            current = _read(self.folder)
            if any(current.parts.get(part) != self.manifest.parts[part] for part in basis):
                raise Outdated("The study was changed in another tab meanwhile, so this result was not kept.")
            kept = _without(current.parts, set() if reworded else set(contents))
            try:
                for part, content in contents.items():
                    if content is not None:
                        kept[part] = Part(f"{part}-{secrets.token_hex(6)}", kept[part].basis if reworded else basis)
                        write_atomically(self.folder / kept[part].file, content)
                _write(self.folder, Manifest(name or current.name, _now(), kept, current.choices | choices))
            finally:
                # However far the save got, the manifest on disk says which files count.
                _sweep(self.folder, current := _read(self.folder))
        return replace(self, manifest=current)


def create_study(name: str, parts: Mapping[str, Any], **choices: Any) -> Study:
    with new_folder() as draft:
        _write(draft, manifest := Manifest(name, _now()))
        manifest = Study(draft, manifest).save(parts, **choices).manifest
        return Study(publish(draft), manifest)


def open_study(identity: str) -> Study:
    folder = folder_of(identity)
    return Study(folder, _read(folder))


def list_studies() -> tuple[list[Study], dict[str, str]]:
    """The studies, latest first, and why each of the others cannot be opened."""
    tidy()
    studies, problems = [], {}
    for manifest in studies_folder().glob(f"{'[0-9a-f]' * 16}/{MANIFEST}"):
        try:
            studies.append(open_study(manifest.parent.name))
        except InputError as error:
            problems[manifest.parent.name] = str(error)
    return sorted(studies, key=lambda study: study.manifest.updated, reverse=True), problems


def delete_study(identity: str) -> None:
    remove(folder_of(identity))
    _loader.cache_clear()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """One save at a time, across tabs and processes. The study may be deleted at any moment meanwhile."""
    lock, deleted = folder / ".lock", Outdated("This study has been deleted.")
    if not (folder / MANIFEST).exists():
        raise deleted
    try:
        with FileLock(lock, mode=0o600):
            yield
    except (OSError, InputError) as error:
        if not (folder / MANIFEST).exists():
            # Taking the lock makes its folder again.
            with suppress(OSError):
                lock.unlink(missing_ok=True)
                folder.rmdir()
            raise deleted from None
        raise not_saved(folder, error) if isinstance(error, OSError) else error from None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _as_bytes(value: Any) -> bytes | None:
    if value is None or isinstance(value, bytes):
        return value
    from survcore.store.container import pack

    return pack(value)


@lru_cache(maxsize=12)
def _loader(studies: Path) -> Callable[[Path, Hashable], Any]:
    """Each of the latest users has a cache of their own, so that one's work does not push out another's model."""
    return lru_cache(maxsize=24)(_load)


def _load(path: Path, hint: Any) -> Any:
    from survcore.store.container import unpack

    try:
        return unpack(path, hint, f'The study\'s file "{path.name}"')
    except InputError:
        if path.exists():
            raise
        raise Outdated("A file of this study is gone, perhaps replaced in another tab. Refresh the page.") from None


def _read(folder: Path) -> Manifest:
    try:
        tree = json.loads((folder / MANIFEST).read_bytes())
        if tree["format"] <= FORMAT:
            parts = {name: Part(Path(part["file"]).name, part["basis"]) for name, part in tree["parts"].items()}
            return Manifest(str(tree["name"]), str(tree["updated"]), parts, dict(tree["choices"]))
    except FileNotFoundError:
        raise InputError("There is no such study. It may have been deleted.") from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"The study in {folder} is damaged. Restore that folder from a backup.") from None
    raise InputError(f"The study in {folder} was saved by a newer Survcore. Upgrade Survcore to open it.")


def _write(folder: Path, manifest: Manifest) -> None:
    write_atomically(folder / MANIFEST, json.dumps({"format": FORMAT, **vars(manifest)}, default=vars).encode())


def _without(parts: dict[str, Part], gone: set[str]) -> dict[str, Part]:
    """The parts that are not gone, and were not made from any that is."""
    while more := {name for name, part in parts.items() if name not in gone and gone.intersection(part.basis)}:
        gone = gone | more
    return {name: part for name, part in parts.items() if name not in gone}


def _sweep(folder: Path, manifest: Manifest) -> None:
    """Remove replaced parts, and whatever a crash left half written."""
    current = {part.file for part in manifest.parts.values()}
    for path in folder.iterdir():
        if path.name not in current and re.fullmatch(r"\.draft-.*|.+-[0-9a-f]{12}", path.name):
            path.unlink(missing_ok=True)
