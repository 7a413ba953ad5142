"""Each kind of model in prose, with the settings that it was really trained with."""

from survcore.figures.training import blend_shares
from survcore.fusion.model import Fused
from survcore.fusion.networks import HIDDEN
from survcore.models.blend import Blend
from survcore.models.cox import Cox
from survcore.models.inputs import Inputs
from survcore.models.model import Model
from survcore.models.network_model import NetworkModel
from survcore.models.spline_cox import SplineCox
from survcore.models.splines import KNOT_LEVELS
from survcore.words import count, joined, listing, number

ACTIVATIONS = {"silu": "SiLU", "relu": "ReLU", "selu": "SELU"}
WEIGHTINGS = {
    "stacked": "log hazards are combined by a shrunk, non-negative Cox regression on their out-of-fold predictions",
    "published": "probabilities are averaged, weighted by the inverse of the matrix of their out-of-fold errors",
    "equal": "probabilities are averaged with equal weights",
}


def described(model: Model) -> list[str]:
    """A paragraph for the model, and one for each of its parts."""
    if isinstance(model, Blend):
        return _blend(model)
    if isinstance(model, Fused):
        return [_fused(model)]
    if isinstance(model, NetworkModel):
        return [joined(_network(model), _training(model), _taming(model.network.inputs))]
    return [_spline(model) if isinstance(model, SplineCox) else _cox(model)]


def is_proportional(model: Model) -> bool:
    return "discrete" not in (model.parts if isinstance(model, Blend) else (model.kind,))


def _cox(model: Model) -> str:
    penalised = any("penalty" in notice.text for notice in model.notices)
    return joined(
        "The model is Cox's proportional hazards regression, with Efron's method for ties, a linear term for each "
        "measurement and no interactions.",
        "The plain fit did not exist, so it is penalised; see the limitations." if penalised else "It has no penalty.",
        "Nothing was tuned." * (isinstance(model, Cox) and not penalised),
    )


def _spline(model: SplineCox) -> str:
    inputs = model.effects.inputs
    bends = f"natural cubic splines of up to {len(KNOT_LEVELS)} knots for {count(len(inputs.curved), 'measurement')}"
    return joined(
        f"Spline Cox is a proportional hazards regression with {bends if len(inputs.curved) else 'linear terms'}, and "
        "ridge penalties that were chosen by marginal likelihood.",
        _taming(inputs),
    )


def _taming(inputs: Inputs) -> str:
    ranked = f", and {count(len(inputs.ranked), 'skewed measurement')} also entered as ranks" * bool(len(inputs.ranked))
    return f"Extreme values were clipped{ranked}."


def _blend(model: Blend) -> list[str]:
    networks = [part for part in model.parts.values() if isinstance(part, NetworkModel)]
    spline = described(model.parts[SplineCox.kind])
    if not networks:
        return [joined("There were too few events for the blend's networks, so it is spline Cox alone.", *spline)]
    whole = (
        f"The model is a blend: its hazard is a weighted mean of the hazards of three models, {blend_shares(model)}. "
        "The weights maximise the likelihood of held-out patients, under a light prior that favours spline Cox."
    )
    if len({_training(each) for each in networks}) == 1:
        return [joined(whole, *spline), joined(*map(_network, networks), _training(networks[0]))]
    return [joined(whole, *spline), *(text for each in networks for text in described(each))]


def _network(model: NetworkModel) -> str:
    settings = model.settings
    ensemble = f"an ensemble of {count(settings.members, 'neural network')}"
    lead = f"{model.title}: "  # of the notice that a search leaves
    searched = [f"For its settings, {each.text.removeprefix(lead)}" for each in model.notices if lead in each.text]
    if model.kind == "deepsurv":
        return joined(f"DeepSurv is {ensemble} that give a log hazard, trained on Cox's partial likelihood.", *searched)
    spacing = "that share the events evenly" if settings.spacing == "events" else "that widen over time"
    smooth = f", through {count(settings.curves or 0, 'smooth curve')} over time" * bool(settings.curves)
    return joined(
        f"The discrete-time model is {ensemble} that give the {settings.head} of the event in each of up to "
        f"{count(settings.intervals, 'interval')} {spacing}{smooth}, so it does not assume proportional hazards.",
        *searched,
    )


def _training(model: NetworkModel) -> str:
    settings = model.settings
    activation = ACTIVATIONS.get(settings.activation, settings.activation)
    layers = f"{count(len(settings.hidden), 'hidden layer')} of {listing(settings.hidden, most=8)} {activation} units"
    shape = [
        layers if settings.hidden else "no hidden layer",
        "a linear path from the inputs" * settings.skip,
        "batch normalisation" * settings.batch_norm,
        f"dropout of {number(settings.dropout)}" * bool(settings.dropout),
    ]
    descent = [
        f"a learning rate of {number(settings.rate)}",
        f"a decay of that rate of {number(settings.rate_decay)} an epoch" * bool(settings.rate_decay),
        f"a factor of {number(settings.rate_drop)} on it every {settings.drop_every} epochs"
        * (settings.rate_drop != 1),
        f"momentum of {number(settings.momentum)}",
        f"weight decay of {number(settings.weight_decay)}" * bool(settings.weight_decay),
        f"an L2 penalty of {number(settings.l2)}" * bool(settings.l2),
        f"gradients clipped at {number(settings.clip or 0)}" * bool(settings.clip),
        f"batches of up to {settings.batch_for(model.record.patients):,}",
        f"a running mean of the weights with a memory of {number(settings.averaging)}" * bool(settings.averaging),
    ]
    optimiser = "Adam" if settings.optimiser == "adam" else "stochastic gradient descent"
    return (
        f"Each network has {listing(filter(None, shape))}. It was trained by {optimiser} with "
        f"{listing(filter(None, descent), most=9)}, for at most {count(settings.epochs, 'epoch')}. Each held out its "
        f"own fifth of the patients, and training stopped after {count(settings.patience, 'epoch')} without a gain on "
        "them."
    )


def _fused(model: Fused) -> str:
    weights = listing((f"{weight:.0%} {name}" for name, weight in model.weights.items()), most=20)
    return (
        f"The model fuses {count(len(model.modalities), 'table')}. Each has its own ensemble of "
        f"{count(model.members, 'neural network')} with {HIDDEN} hidden units and a linear path, trained on Cox's "
        "partial likelihood among the patients who have it. "
        "A wide table is reduced to its leading principal components, plus the few single columns that pass Cox's "
        "score test with Bonferroni's correction in each network's own training patients. The tables' "
        f"{WEIGHTINGS[model.weighting]}, which gave {weights}."
    )
