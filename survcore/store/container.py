"""Frozen dataclasses as bytes, without pickle: a safetensors file whose entry `tree` is JSON naming the arrays."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypeVar, get_origin

import cattrs
import numpy as np
import pandas as pd
import safetensors.numpy

from survcore.errors import InputError

FORMAT = 4

Stored = TypeVar("Stored")


def _is_array(hint: Any) -> bool:
    hint = get_origin(hint) or hint
    return hint is np.ndarray or (hasattr(hint, "__value__") and _is_array(hint.__value__))


def _table_to_tree(table: pd.DataFrame) -> dict[str, Any]:
    """Numbers go as one matrix, which stays quick at 60,000 columns; the other columns and the index go as Arrow."""
    import pyarrow as pa

    is_number = (table.dtypes == np.float64).to_numpy()
    others = pa.Table.from_pandas(table.loc[:, ~is_number], preserve_index=True)
    if table.index.nlevels > 1:
        raise TypeError("A MultiIndex cannot be stored")
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, others.schema) as writer:
        writer.write_table(others)
    return {
        "columns": table.columns.tolist(),
        "is_number": is_number,
        "numbers": table.loc[:, is_number].to_numpy(dtype=float).T,
        "others": np.frombuffer(sink.getvalue(), dtype=np.uint8),
    }


def _table_from_tree(tree: dict[str, Any], _: Any) -> pd.DataFrame:
    """The numbers stay where they were read to, since copying them takes as long as reading them."""
    import pyarrow as pa

    stored = pa.ipc.open_stream(pa.py_buffer(tree["others"])).read_all()
    # The index is the last column. Left to itself, Arrow looks for repeats among the IDs, which is five times slower.
    index = pd.Index(stored.columns[-1].to_numpy(), name=stored.schema.pandas_metadata["columns"][-1]["name"])
    names = pd.Index(tree["columns"], dtype=object)
    table = pd.DataFrame(tree["numbers"].T, index=index, columns=names[tree["is_number"]])
    if tree["is_number"].all():
        return table
    others = stored.remove_column(stored.num_columns - 1).to_pandas().set_axis(index, copy=False)
    return pd.concat([table, others], axis=1, copy=False).reindex(columns=names, copy=False)


converter = cattrs.Converter(forbid_extra_keys=True)
converter.register_unstructure_hook_func(_is_array, lambda array: array)
converter.register_structure_hook_func(_is_array, lambda array, _: array.view())
converter.register_unstructure_hook(pd.DataFrame, _table_to_tree)
converter.register_structure_hook(pd.DataFrame, _table_from_tree)


def pack(value: Any, hint: Any = None, version: int | None = None) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(leaf: Any) -> Any:
        if isinstance(leaf, np.generic):
            return leaf.item()
        if not isinstance(leaf, np.ndarray):
            raise TypeError(f"{type(leaf).__name__} cannot be stored")
        arrays[name := str(len(arrays))] = np.asarray(leaf, order="C")
        return {"$array": name}

    tree = json.dumps({"format": version or FORMAT, "content": converter.unstructure(value, hint)}, default=set_aside)
    arrays["tree"] = np.frombuffer(tree.encode(), dtype=np.uint8)
    return safetensors.numpy.save({**arrays, "sha256": np.frombuffer(_digest(arrays), dtype=np.uint8)})


def unpack(data: bytes | Path, hint: type[Stored], what: str) -> Stored:
    """`what` names the file in messages, as the subject of a sentence."""
    try:
        arrays = safetensors.numpy.load(data) if isinstance(data, bytes) else safetensors.numpy.load_file(data)
        if arrays.pop("sha256").tobytes() != _digest(arrays):
            raise ValueError("wrong checksum")
        tree = json.loads(
            arrays["tree"].tobytes(),
            object_hook=lambda node: arrays[node["$array"]] if list(node) == ["$array"] else node,
        )
        if tree["format"] <= FORMAT:
            return converter.structure(tree["content"], hint)
    except Exception as error:
        raise InputError(f"{what} is damaged, or is not a file of that kind. Get a fresh copy of it.") from error
    raise InputError(f"{what} was saved by a newer Survcore. Upgrade Survcore to open it.")


def _digest(arrays: dict[str, np.ndarray]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.digest()
