import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from phaseless.sparse import omp


def fit(atoms, chosen, signal):
    code = np.zeros(atoms.shape[1], signal.dtype)
    code[chosen] = np.linalg.lstsq(atoms[:, chosen], signal)[0]
    return code, signal - atoms @ code


def textbook(atoms, signal, most, tolerance=0.0, order_recursive=False):
    chosen, residual = [], signal
    while not chosen or (len(chosen) < most and np.linalg.norm(residual) ** 2 > tolerance):
        if order_recursive:
            fits = (fit(atoms, [*chosen, k], signal) for k in range(atoms.shape[1]))
            chosen.append(np.argmin([np.linalg.norm(left) for _, left in fits]))
        else:
            chosen.append(np.argmax(abs(atoms.conj().T @ residual) / np.linalg.norm(atoms, axis=0)))
        code, residual = fit(atoms, chosen, signal)
    return code


@pytest.mark.parametrize("order_recursive", [False, True])
@pytest.mark.parametrize(("most", "tolerance"), [(5, None), (None, 4.0), (3, 9.0), (None, 1e6)])
def test_matches_the_algorithm_box(draw, most, tolerance, order_recursive):
    atoms, signals = draw(16, 37), draw(16, 12)
    codes = omp(atoms, signals, most, tolerance, order_recursive=order_recursive)
    expected = [textbook(atoms, s, most or 16, tolerance or 0, order_recursive) for s in signals.T]
    np.testing.assert_allclose(codes.toarray().T, expected, atol=1e-4)


def test_matches_scikit_learn():
    rng = np.random.default_rng(1)
    atoms, signals = rng.standard_normal((20, 50)), rng.standard_normal((20, 100))
    atoms /= np.linalg.norm(atoms, axis=0)
    expected = orthogonal_mp(atoms, signals, n_nonzero_coefs=6)
    np.testing.assert_allclose(omp(atoms, signals, 6).toarray(), expected, atol=1e-4)


def test_twin_atoms_and_empty_signals_stay_finite(draw):
    atom = draw(8, 1)
    atoms = np.hstack([atom, atom, 0 * atom])
    codes = omp(atoms, np.hstack([2 * atom, 0 * atom]), 3)
    assert codes.nnz == 1
    np.testing.assert_allclose((atoms @ codes)[:, 0], 2 * atom[:, 0], atol=1e-5)


def test_a_real_dictionary_codes_complex_signals():
    np.testing.assert_allclose(omp(np.eye(3), [[1j], [0], [2]], 2).toarray(), [[1j], [0], [2]])


@pytest.mark.parametrize(
    ("signals", "options", "message"),
    [
        (np.ones((4, 2)), {}, "when to stop"),
        (np.ones((4, 2)), {"max_atoms": 5}, "4 atoms"),
        (np.ones((2, 4)), {"max_atoms": 1}, "length"),
        (np.full((4, 2), np.nan), {"max_atoms": 1}, "NaN"),
    ],
)
def test_bad_input(signals, options, message):
    with pytest.raises(ValueError, match=message):
        omp(np.eye(4), signals, **options)


@pytest.mark.parametrize("phase", [1, 1j])
def test_the_tolerance_is_reached_on_a_high_pedestal(phase):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.column_stack([np.ones(64), rng.normal(size=(64, 63))]))[0]
    signals = phase * rng.normal(30_000, 5, (64, 50))
    left = abs(basis @ omp(basis, signals, tolerance=256.0) - signals) ** 2
    assert 150 < left.sum(axis=0).min() <= left.sum(axis=0).max() < 260
