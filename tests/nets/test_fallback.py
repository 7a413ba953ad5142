"""A GPU that runs out of memory, and a machine with few libraries."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import survcore as sc
from survcore.nets import loop
from survcore.nets.device import FELL_BACK, falls_back
from tests.fusion.cohorts import multimodal

COHORT = multimodal(100, genes=10)[0]
GAPPY = COHORT.features.mask(np.random.default_rng(0).random(COHORT.features.shape) < 0.1)
FITS = {
    "train": lambda: sc.train(COHORT, "deepsurv", epochs=2),
    "fuse": lambda: sc.fuse(COHORT, members=5),
    "compare_fusion": lambda: sc.compare_fusion(COHORT, members=5, folds=2),
    "impute": lambda: sc.DECImputer(rule="published").fit(GAPPY),
    "select": lambda: sc.select_features(COHORT, refits=1),
}


@pytest.fixture
def full_once(monkeypatch):
    """The first step of training finds no memory."""
    step = loop._Optimiser.__call__

    def full(*_):
        monkeypatch.setattr(loop._Optimiser, "__call__", step)
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setattr(loop._Optimiser, "__call__", full)


@pytest.mark.parametrize("name", FITS)
def test_every_fit_starts_again_on_the_cpu_and_says_so(name, full_once):
    with pytest.warns(RuntimeWarning, match=FELL_BACK):
        result = FITS[name]()
    if name not in ("impute", "select"):
        assert str(result.notices[-1]) == FELL_BACK
    if name in ("train", "fuse"):
        assert_array_equal(result.risk(COHORT), FITS[name]().risk(COHORT))


@pytest.mark.parametrize(
    ("device", "error", "tries"),
    [
        ("cuda", torch.OutOfMemoryError(), ["cuda", "cpu"]),
        ("mps", RuntimeError("MPS backend out of memory"), ["mps", "cpu"]),
        ("cuda", RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), ["cuda", "cpu"]),
        ("cuda", RuntimeError("shapes differ"), ["cuda"]),
        ("cpu", torch.OutOfMemoryError(), ["cpu"]),
    ],
)
@pytest.mark.filterwarnings(f"ignore:{FELL_BACK}")
def test_only_a_full_gpu_is_tried_again_and_only_once(device, error, tries):
    tried = []

    @falls_back
    def fit(device):
        tried.append(str(device))
        raise error

    with pytest.raises(RuntimeError):
        fit(device)
    assert tried == tries


def test_the_gpu_benchmark_and_tests_need_only_the_engines_libraries():
    """Every installed package is hidden, other than these, pytest and what they depend on."""
    script = """if True:
        import re, sys
        from importlib.metadata import PackageNotFoundError, packages_distributions, requires
        def plain(name): return re.match(r"[\\w.-]+", name)[0].lower().replace("_", "-")
        allowed = ["torch", "pandas", "scipy", "scikit-learn", "safetensors", "pytest"]
        for name in allowed:
            try: allowed += {plain(each) for each in requires(name) or () if "extra ==" not in each} - set(allowed)
            except PackageNotFoundError: pass
        hidden = [m for m, names in packages_distributions().items() if not {*map(plain, names)} & {*allowed}]
        assert "streamlit" in hidden or "streamlit" not in packages_distributions()
        sys.modules.update(dict.fromkeys(set(hidden) - set(sys.modules) - {"survcore", "tests", "benchmarks"}))
        from benchmarks import gpu
        gpu.main(["--patients", "300", "--members", "5", "--devices", "cpu"])
        import pytest
        from tests.nets import test_devices
        test_devices.GPUS.append("cpu")  # so that its test of a GPU is run here too
        test_devices.test_a_gpu_gives_the_cpus_model_and_repeats_itself("blend")
        sys.exit(pytest.main(["-q", "-m", "gpu", "--disable-plugin-autoload", "-p", "no:cacheprovider", *sys.argv[1:]]))
    """
    tests = ["tests/nets/test_devices.py", "tests/fusion/test_fuse.py"]
    done = subprocess.run([sys.executable, "-c", script, *tests], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| fusion |" in done.stdout
