"""The speed table. Run it on one core. The peers come from `pip install spams-bin solvephase`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import solvephase
import spams
from common import arguments, best_time, coded_scan, cpu_time, pass_time, print_table, ternary_scan
from skimage import data

import phaseless as pl


def methods() -> Iterator[list[str]]:
    scan = coded_scan(pl.objects.signal(1), photons=1.2)
    run = partial(pl.reconstruct, scan.intensities, pl.CodedDiffraction(scan.optics.masks))
    prior = pl.learn(pl.objects.gaussian_family(), "dlpr")
    runs = {f"{name}, 100×100": partial(run, name) for name in ("adaptive", "dlpr", "spar", "gs-f")}
    runs["dlpr with a prior, 100×100"] = partial(run, "dlpr", prior=prior)
    for step in (2, 1):
        picture = ternary_scan(data.camera()[::step, ::step] / 255)
        arrays = (picture.intensities, picture.optics)
        side = len(picture.truth)
        runs[f"dolphin, {side}×{side}"] = partial(pl.reconstruct, *arrays, "dolphin", bounds=(0, 1))
    for name, work in runs.items():
        seconds = cpu_time(work, repeats=3)
        yield [name, f"{seconds:.2f}", round(seconds / pass_time(work.args[0]))]


def iterations(side: int) -> Iterator[list[str]]:
    """Milliseconds an iteration: the difference between a long and a short run."""
    scan = coded_scan(pl.objects.signal(1, (side, side)), photons=12)
    backend = solvephase.get_backend("cpu", "single")
    operator = solvephase.CodedDiffractionOperator(scan.optics.masks, backend=backend)

    def ours(method: type, count: int) -> None:
        pl.reconstruct(scan.intensities, scan.optics, method(iterations=count), start=scan.truth)

    def peer(method: str, count: int) -> None:
        options = {"method": method, "init": scan.truth, "iterations": count, "tol": 0}
        solvephase.wirtinger(operator, scan.intensities, check_every=count, **options)

    many = max(6_000_000 // side**2, 30)
    for method, closest in ((pl.GSF, "taf"), (pl.TWF, "twf")):
        runs = (partial(ours, method), partial(peer, closest))
        spans = (
            best_time(partial(run, 5 + many), 1) - best_time(partial(run, 5), 1) for run in runs
        )
        yield [f"{method.name} ({closest}), {side}×{side}", *(1e3 * span / many for span in spans)]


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
    peer = partial(spams.omp, *doubles, L=8, numThreads=1)
    ours = partial(pl.sparse.omp, real_atoms, real, 8)
    runs = {
        "spams.omp, real": (peer, real_atoms, real),
        "omp, real": (ours, real_atoms, real),
        "omp, real, order-recursive": (partial(ours, order_recursive=True), real_atoms, real),
        "omp, complex": (partial(pl.sparse.omp, wave_atoms, wave, 8), wave_atoms, wave),
    }
    for name, (work, atoms, signals) in runs.items():
        rate = signals.shape[1] / best_time(work, 2) / 1e6
        residual = np.linalg.norm(signals - atoms @ work(), axis=0).mean()
        yield [name, f"{rate:.2f}", f"{residual:.4f}"]


if __name__ == "__main__":
    arguments(__doc__, data=False).parse_args()
    print_table(["Method", "CPU seconds", "Passes"], methods())
    rows = (row for side in (100, 512) for row in iterations(side))
    print_table(["Milliseconds an iteration", "phaseless", "solvephase"], rows)
    for learned in (False, True):
        title = f"8×8 patches, 8 of 256 {'learned atoms' if learned else 'cosines'}"
        print_table([title, "Million a second", "Mean residual"], pursuits(learned=learned))
