import numpy as np
import pytest
from sklearn.linear_model import Lasso

from phaseless.sparse import lasso


def test_matches_scikit_learn():
    rng = np.random.default_rng(0)
    atoms, signals = rng.standard_normal((20, 50)), rng.standard_normal((20, 10))
    peer = Lasso(2 / 20, fit_intercept=False, tol=1e-12, max_iter=100_000).fit(atoms, signals)
    np.testing.assert_allclose(lasso(atoms, signals, 2).toarray(), peer.coef_.T, atol=2e-3)


@pytest.mark.parametrize("penalty", [0.3, 3, 300])
def test_meets_the_conditions_for_a_minimum(draw, penalty):
    atoms, signals = draw(16, 40), draw(16, 300)
    codes = lasso(atoms, signals, penalty).toarray()
    gradient = atoms.conj().T @ (signals - atoms @ codes)
    assert abs(gradient).max() <= penalty + 5e-3
    used = codes != 0
    np.testing.assert_allclose(gradient[used], penalty * np.sign(codes[used]), atol=5e-3)
