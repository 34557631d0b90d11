"""Time the methods and the sparse coder. SPAMS (`pip install spams-bin`) is the peer."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
import spams
from common import arguments, best_time, coded_scan, print_table, unit_time
from skimage import data

import phaseless as pl


def methods(unit: float) -> Iterator[list[str]]:
    scan = coded_scan(pl.objects.signal(1), photons=1.2)
    counts = np.rint(scan.intensities / scan.noise.gain)
    run = partial(pl.reconstruct, counts, pl.CodedDiffraction(scan.optics.masks))
    prior = pl.learn(pl.objects.gaussian_family(), "dlpr")
    runs = {
        "adaptive": run,
        "dlpr": partial(run, "dlpr"),
        "dlpr with a prior": partial(run, "dlpr", prior=prior),
        "gs-f": partial(run, "gs-f"),
    }
    for name, work in runs.items():
        seconds = best_time(work)
        yield [name, f"{seconds:.2f}", f"{seconds / unit:.0f}"]


def pursuits(*, learned: bool) -> Iterator[list[str]]:
    picture = data.camera() / 255
    real = np.asfortranarray(pl.sparse.extract_patches(picture - picture.mean(), 8))
    wave = pl.sparse.extract_patches(np.exp(6j * picture), 8)
    real_atoms, wave_atoms = (pl.sparse.learn_dictionary(signals, 256) for signals in (real, wave))
    if not learned:
        cosines = pl.sparse.cosine_dictionary(8, 16)
        real_atoms = np.kron(cosines, cosines)
    # SPAMS gets double precision: in single, its wheel returns empty codes on some processors.
    doubles = (np.asfortranarray(array, np.float64) for array in (real, real_atoms))
    peer = partial(spams.omp, *doubles, L=8, numThreads=os.cpu_count())
    ours = partial(pl.sparse.omp, real_atoms, real, 8)
    runs = {
        "spams.omp, real": (peer, real_atoms, real),
        "omp, real": (ours, real_atoms, real),
        "omp, real, order-recursive": (partial(ours, order_recursive=True), real_atoms, real),
        "omp, complex": (partial(pl.sparse.omp, wave_atoms, wave, 8), wave_atoms, wave),
    }
    for name, (work, atoms, signals) in runs.items():
        rate = signals.shape[1] / best_time(work) / 1e6
        residual = np.linalg.norm(signals - atoms @ work(), axis=0).mean()
        yield [name, f"{rate:.2f}", f"{residual:.4f}"]


if __name__ == "__main__":
    arguments(__doc__, data=False).parse_args()
    unit = unit_time()
    print(f"One unit is {1000 * unit:.1f} ms.")
    print_table(["100×100, 12 frames, 1.2 photons", "Seconds", "Units"], methods(unit))
    for learned in (False, True):
        title = f"8×8 patches, 8 of 256 {'learned atoms' if learned else 'cosines'}"
        print_table([title, "Million a second", "Mean residual"], pursuits(learned=learned))
