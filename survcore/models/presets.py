"""The papers' own recipes, by the kind of model they apply to. Each is still trained as an ensemble."""

from typing import Any

from survcore.errors import InputError
from survcore.words import listing

# None of the papers has the linear path, the weight averaging or the decoupled decay of the defaults.
_PLAIN: dict[str, Any] = {"skip": False, "averaging": 0.0, "weight_decay": 0.0, "epochs": 1000, "patience": 30}
_EVERY_INTERVAL = _PLAIN | {"intervals": 36, "spacing": "widening", "curves": None}

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "deepsurv": {
        "katzman": _PLAIN
        | {"hidden": (41,), "activation": "selu", "dropout": 0.16, "rate": 0.01, "rate_decay": 0.004169, "l2": 0.001}
        | {"momentum": 0.844, "clip": 5.0},
        "cox-nnet": _PLAIN
        | {"hidden": (32,), "activation": "tanh", "optimiser": "sgd", "rate": 0.01, "momentum": 0.9, "l2": 0.01},
    },
    "discrete": {
        "dl-survival": _EVERY_INTERVAL
        | {"head": "probability", "hidden": (32,), "activation": "sigmoid", "l2": 0.001, "batch": 32}
        | {"optimiser": "sgd", "rate": 0.005, "rate_drop": 0.8, "drop_every": 100, "momentum": 0.9},
        "nnet-survival": _EVERY_INTERVAL
        | {"head": "hazard", "hidden": (32,), "activation": "relu", "rate": 0.005, "l2": 0.001},
    },
}


def preset_settings(kind: str, name: object) -> dict[str, Any]:
    if not isinstance(name, str) or name not in PRESETS.get(kind, {}):
        offered = [f'{listing(map(repr, presets), joiner="or")} with "{each}"' for each, presets in PRESETS.items()]
        raise InputError(f'There is no preset {name!r} for "{kind}". Use {", or ".join(offered)}.')
    return PRESETS[kind][name]
