"""The `.survmodel` file."""

import hashlib
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

from survcore.errors import InputError
from survcore.fusion.model import Fused
from survcore.models.model import Model
from survcore.models.recalibrated import Recalibrated
from survcore.models.training import KINDS
from survcore.store.atomic import write_atomically
from survcore.store.container import converter, pack, unpack

LARGEST = 2**31  # bytes

# A file can name only these classes, so opening one runs no code of its author's.
_CLASSES: dict[str, type[Model]] = {
    model.kind: model for model in (*(kind for kind, _ in KINDS.values()), Recalibrated, Fused)
}


def _to_tree(model: Model) -> dict[str, Any]:
    return {"kind": model.kind, "fields": make_dict_unstructure_fn(type(model), converter)(model)}


def _from_tree(tree: dict[str, Any], _: Any) -> Model:
    kind = _CLASSES[tree["kind"]]
    return make_dict_structure_fn(kind, converter)(tree["fields"], kind)


converter.register_unstructure_hook(Model, _to_tree)
converter.register_structure_hook(Model, _from_tree)
AnyModel: type[Model] = Model  # type: ignore[type-abstract]  # what to unpack a model of any kind as


def save_model(model: Model, path: str | PathLike[str]) -> None:
    write_atomically(Path(path), pack(model))


def load_model(path: str | PathLike[str]) -> Model:
    """Open a file written by `model.save`."""
    path = Path(path)
    try:
        if path.stat().st_size > LARGEST:
            raise InputError(f'"{path.name}" is over 2 GB, which is too large to be a model file.')
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f'Could not open "{path}": {error.strerror}.') from None
    return unpack(data, AnyModel, f'The model file "{path.name}"')


@lru_cache(maxsize=8)
def fingerprint(model: Model) -> str:
    """A short code that tells models apart. It is the start of the SHA-256 of the model's file."""
    return hashlib.sha256(pack(model)).hexdigest()[:10]
