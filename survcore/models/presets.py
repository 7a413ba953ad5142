"""The papers' own recipes, by the kind of model they apply to. Each is still trained as an ensemble."""

from typing import Any

from survcore.errors import InputError
from survcore.words import listing

# None of the papers has the linear path, the weight averaging or the decoupled decay of the defaults.
_PLAIN: dict[str, Any] = {"skip": False, "averaging": 0.0, "weight_decay": 0.0, "epochs": 2000, "patience": 50}
_EVERY_INTERVAL = _PLAIN | {"intervals": 36, "spacing": "widening", "curves": None, "hidden": (32,), "l2": 0.003}

PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "deepsurv": {
        # The authors' settings for METABRIC, on whole-cohort batches. Their penalty of 10.9 is here per event.
        "katzman": _PLAIN
        | {"hidden": (41,), "activation": "selu", "dropout": 0.16, "l2": 0.024, "batch": 2**14}
        | {"rate": 0.0103, "rate_decay": 0.00417, "momentum": 0.844},
        "cox-nnet": _PLAIN | {"hidden": (32,), "activation": "tanh", "l2": 0.01, "optimiser": "sgd", "rate": 0.01},
    },
    "discrete": {
        "dl-survival": _EVERY_INTERVAL
        | {"head": "probability", "activation": "sigmoid", "optimiser": "sgd", "tolerance": 0.003}
        | {"rate": 0.005, "rate_drop": 0.8, "drop_every": 100},
        "nnet-survival": _EVERY_INTERVAL | {"head": "hazard", "activation": "relu", "rate": 0.005},
    },
}


def preset_settings(kind: str, name: object) -> dict[str, Any]:
    if not isinstance(name, str) or name not in PRESETS.get(kind, {}):
        offered = [f'{listing(map(repr, presets), joiner="or")} with "{each}"' for each, presets in PRESETS.items()]
        raise InputError(f'There is no preset {name!r} for "{kind}". Use {", or ".join(offered)}.')
    return PRESETS[kind][name]
