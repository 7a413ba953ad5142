"""The `.survmodel` file."""

import hashlib
from dataclasses import dataclass
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

from survcore.errors import InputError
from survcore.fusion.model import Fused
from survcore.models.model import Model
from survcore.models.recalibrated import Recalibrated
from survcore.models.training import KINDS
from survcore.store.atomic import write_atomically
from survcore.store.container import converter, pack, unpack
from survcore.store.disclosure import check_size, discreet_dossier, discreet_model
from survcore.store.dossier import Dossier
from survcore.store.soundness import check_soundness

LARGEST = 2**31  # bytes
# The fields that version 1 did not have.
_ADDED = {"rare", "digests", "slices", "pooled_steps", "moved_references", "separating", "thin", "eventless"}

# A file can name only these classes, so opening one runs no code of its author's.
_CLASSES: dict[str, type[Model]] = {
    model.kind: model for model in (*(kind for kind, _ in KINDS.values()), Recalibrated, Fused)
}
_writer, _reader = cache(make_dict_unstructure_fn), cache(make_dict_structure_fn)  # each compiles a function


def _to_tree(model: Model) -> dict[str, Any]:
    return {"kind": model.kind, "fields": _writer(type(model), converter)(model)}


def _from_tree(tree: dict[str, Any], _: Any) -> Model:
    kind = _CLASSES[tree["kind"]]
    return _reader(kind, converter)(tree["fields"], kind)


converter.register_unstructure_hook(Model, _to_tree)
converter.register_structure_hook(Model, _from_tree)
AnyModel: type[Model] = Model  # type: ignore[type-abstract]  # what to unpack a model of any kind as


@dataclass(frozen=True, eq=False)
class _File:
    """Version 1 had no dossier."""

    model: Model
    dossier: Dossier | None


def _file_from_tree(tree: dict[str, Any], _: Any) -> _File:
    dossier = tree.get("dossier")
    if dossier and dossier.get("recipe"):
        dossier["recipe"].setdefault("version", 1)  # the first recipes did not say
    file = _File(_from_tree(tree, None), None if dossier is None else converter.structure(dossier, Dossier))
    check_soundness(file.model, file.dossier)
    return file


converter.register_unstructure_hook(
    _File, lambda file: _to_tree(file.model) | {"dossier": file.dossier and converter.unstructure(file.dossier)}
)
converter.register_structure_hook(_File, _file_from_tree)


def dossier_of(model: Model) -> Dossier | None:
    """What came with a model from its file. A model made from it, as by recalibrating, has none."""
    return vars(model).get("_dossier")


def to_bytes(model: Model, dossier: Dossier | None = None) -> bytes:
    """A model file. Without a `dossier`, a model that was opened from a file keeps the one that it came with."""
    check_size(model)
    dossier = dossier or dossier_of(model)
    return pack(_File(discreet_model(model), dossier and discreet_dossier(dossier, model)))


def from_bytes(data: bytes, file_name: str) -> Model:
    file = unpack(data, _File, f'The model file "{file_name}"')
    vars(file.model)["_dossier"] = file.dossier
    return file.model


def save_model(model: Model, path: str | PathLike[str], dossier: Dossier | None = None) -> None:
    write_atomically(Path(path), to_bytes(model, dossier))


def load_model(path: str | PathLike[str]) -> Model:
    """Open a `.survmodel` file. `dossier_of` gives what came with the model."""
    path = Path(path)
    try:
        if path.stat().st_size > LARGEST:
            raise InputError(f'"{path.name}" is over 2 GB, which is too large to be a model file.')
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f'Could not open "{path}": {error.strerror}.') from None
    return from_bytes(data, path.name)


@lru_cache(maxsize=8)
def fingerprint(model: Model) -> str:
    """A short code that tells models apart. It is the same for whoever opens the model's file, in any release."""
    return hashlib.sha256(pack(_as_at_first(_to_tree(discreet_model(model))), version=1)).hexdigest()[:10]


def _as_at_first(tree: Any) -> Any:
    """Without the fields that version 1 lacked, where they are empty."""
    if isinstance(tree, dict):
        unused = [name for name in _ADDED & tree.keys() if not isinstance(tree[name], np.ndarray) and not tree[name]]
        return {name: _as_at_first(each) for name, each in tree.items() if name not in unused}
    return [_as_at_first(each) for each in tree] if isinstance(tree, list | tuple) else tree
