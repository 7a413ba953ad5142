"""Shapley values of a game, by the shap package's kernel explainer. Its others take seconds to compile."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import numpy as np

from survcore.stats.arrays import Flags, Floats

_borrowing = Lock()


def shapley_values(worth: Callable[[Flags], Floats], players: int, coalitions: int) -> Floats:
    """players x outputs. `worth` maps coalitions x players to coalitions x outputs.

    The values are exact if there are no more than `coalitions` besides all and none. They always add up to the worth
    of all less the worth of none.
    """
    import shap

    with ExitStack() as sampling:

        def game(present: Floats) -> Floats:
            """shap asks what everybody is worth, samples its coalitions, and then asks for them all at once."""
            sampling.close()
            found = worth(present > 0)
            if present.all():
                sampling.enter_context(_seeded())
            return found

        explainer = shap.KernelExplainer(game, np.zeros((1, players)))
        return explainer.shap_values(np.ones(players), nsamples=coalitions, l1_reg=0, silent=True).reshape(players, -1)


@contextmanager
def _seeded() -> Iterator[None]:
    """shap samples from NumPy's global generator, so that is seeded meanwhile and then put back as it was."""
    with _borrowing:
        users_own = np.random.get_state(legacy=False)  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(users_own)  # noqa: NPY002
