import numpy as np

from phaseless.backend import single
from phaseless.sparse import learn_dictionary
from phaseless.sparse.learning import sweep_atoms


def test_finds_planted_atoms(draw):
    planted = draw(20, 12)
    planted /= np.linalg.norm(planted, axis=0)
    used = np.random.default_rng(0).random((12, 3000)).argsort(axis=0) < 2
    learned = learn_dictionary(1e-4 * planted @ (used * draw(12, 3000)), 16, penalty=0.15)
    np.testing.assert_allclose(np.linalg.norm(learned, axis=0), 1, atol=1e-5)
    assert abs(planted.conj().T @ learned).max(axis=1).min() > 0.97


def test_a_sweep_is_block_coordinate_descent(draw):
    atoms, codes, signals = draw(70, 9) / 3, draw(200, 70), 3 * draw(200, 9)
    usage, evidence = codes.conj().T @ codes, codes.conj().T @ signals
    swept = single(atoms)
    sweep_atoms(swept, single(usage), single(evidence))
    for k in range(70):
        moved = atoms[k] + (evidence[k] - usage[k] @ atoms) / usage[k, k]
        atoms[k] = moved / max(np.linalg.norm(moved), 1)
    np.testing.assert_allclose(swept, atoms, atol=1e-4)


def test_the_start_is_not_changed(draw):
    start = single(draw(9, 5))
    kept = start.copy()
    learn_dictionary(draw(9, 50), start, batches=3)
    np.testing.assert_array_equal(start, kept)
