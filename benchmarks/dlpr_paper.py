"""The experiments of the DLPR paper (Krishnan, Bioucas-Dias and Katkovnik 2018), and `adaptive`.

GS-F, SPAR and DLPR start from the authors' flat field, TWF from its spectral start and `adaptive`
from its own survey. Every method is told the noise. Each figure is from one seed.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from common import (
    AUTHORS_DLPR,
    DLPR_CASES,
    arguments,
    dlpr_case,
    mri_slices,
    pass_time,
    print_table,
)
from dlpr_paper_plots import Curves, plot_curves, plot_phases

import phaseless as pl

SHAPE = (100, 100)
CHIS = (1e-5, 1e-4, 1e-3, 1e-2)
SNRS = (1, 3, 7, 10)
GROUPS = {1: (1, 2), 2: (3, 4, 5), 3: (6, 7), 4: (8, 9)}
TRAINING_SLICES = 6

PRIOR = "dlpr with prior"
METHODS = {
    "twf": pl.TWF(iterations=50),
    "gs-f": pl.GSF(),
    "spar": pl.SPAR(),
    "dlpr": AUTHORS_DLPR,
    "adaptive": pl.Adaptive(),
    PRIOR: AUTHORS_DLPR,
    "dlpr as printed": pl.DLPR.as_printed(),
    "spar, threshold 1.4": pl.SPAR(threshold=1.4),
}
COMPARED = ("twf", "gs-f", "spar", "dlpr", "adaptive")
WITH_PRIOR = ("twf", "gs-f", "spar", "dlpr", PRIOR, "adaptive")

PAPER_SNR = {1e-5: -7, 2.5e-5: -0.1, 1e-4: 3, 1e-3: 13, 1e-2: 23}
PAPER_SECONDS = {"twf": 0.89, "gs-f": 0.43, "spar": 15, "dlpr": 77.6, PRIOR: 23.6}
PAPER_TABLE_2 = {  # in the order of WITH_PRIOR
    "side": (1.560, 0.587, 0.330, 0.202, 0.184),
    "top": (1.789, 0.707, 0.366, 0.220, 0.194),
    "front": (1.693, 0.698, 0.393, 0.226, 0.192),
}
AUTHORS_PROGRAM = dict(zip(DLPR_CASES, (0.197, 0.056, 0.355, 0.499), strict=True))


@dataclass(frozen=True)
class Plan:
    """How much to run, and where the plots go."""

    data: Path
    output: Path | None
    signals: Sequence[int]
    slices: Sequence[int]
    quick: bool

    def some(self, values: Sequence, count: int = 2) -> Sequence:
        return values[:count] if self.quick else values


@dataclass(frozen=True)
class Case:
    """An object and its noise: Poisson at the paper's χ, or Gaussian if `snr` is given."""

    kind: str
    """One of "signal", "surface", "slice" and "authors", a scan drawn by their program."""
    which: int | str
    chi: float = CHIS[0]
    snr: float | None = None


def poisson(chi: float) -> pl.Poisson:
    """The paper's FFT is not normalised, so its χ counts photons in other units than ours."""
    return pl.Poisson(gain=1 / (chi * np.prod(SHAPE)))


@cache
def scan_of(data: Path, case: Case) -> pl.Scan:
    noise = poisson(case.chi)
    match case.kind:
        case "authors":
            scan = dlpr_case(data, case.which)
            optics = replace(scan.optics, centered=False)
            return pl.Scan(noise.gain * scan.intensities, optics, noise=noise, truth=scan.truth)
        case "signal":
            field = pl.objects.signal(case.which)
        case "surface":
            field = np.exp(1j * pl.objects.surface(case.which))
        case "slice":
            field = mri_slices(data)[case.which]
    optics = pl.CodedDiffraction(pl.random_masks(12, SHAPE, 0), centered=False)
    if case.snr is not None:
        noise = pl.noise_for(field, optics, snr=case.snr)
    return pl.Scan(pl.simulate(field, optics, noise), optics, noise=noise, truth=field)


@cache
def class_prior(data: Path, mri: bool) -> pl.Dictionary:
    fields = mri_slices(data)[:TRAINING_SLICES] if mri else pl.objects.gaussian_family()
    return pl.learn(fields, "dlpr")


def run(data: Path, case: Case, method: str) -> tuple[np.ndarray, float]:
    """The field at the truth's global phase, and the CPU seconds that it took."""
    scan, settings, options = scan_of(data, case), METHODS[method], {}
    if isinstance(settings, pl.GSF | pl.SPAR | pl.DLPR):
        options["start"] = np.exp(1j * np.random.default_rng(1).normal(0, 0.1 * np.pi, SHAPE))
    if method == PRIOR:
        options["prior"] = class_prior(data, case.kind == "slice")
    began = time.process_time()
    result = pl.reconstruct(scan.intensities, scan.optics, settings, noise=scan.noise, **options)
    seconds = time.process_time() - began
    return pl.metrics.align(result.field, scan.truth), seconds


@cache
def estimate(data: Path, case: Case, method: str) -> np.ndarray:
    return run(data, case, method)[0]


def errors(plan: Plan, case: Case, methods: Sequence[str] = COMPARED) -> list[float]:
    truth = scan_of(plan.data, case).truth
    return [pl.metrics.phase_rmse(estimate(plan.data, case, name), truth) for name in methods]


def sweep(
    plan: Plan, cases: Sequence[Case], axis: str, methods: Sequence[str] = COMPARED
) -> Curves:
    """Each method's mean error over `cases`, at each "chi" or each "snr"."""
    levels = plan.some(CHIS if axis == "chi" else SNRS)
    table = [
        np.mean([errors(plan, replace(case, **{axis: level}), methods) for case in cases], axis=0)
        for level in levels
    ]
    return Curves(axis, levels, methods, np.array(table))


def report(plan: Plan, name: str, panels: dict[str, Curves]) -> None:
    for title, curves in panels.items():
        levels = (f"{level:g}" for level in curves.levels)
        rows = ([level, *row] for level, row in zip(levels, curves.errors, strict=True))
        print_table([f"{title}: {curves.label}", *curves.methods], rows)
    if plan.output:
        plot_curves(panels, plan.output / f"dlpr-{name}.png")


def figure6(plan: Plan) -> None:
    """Phase RMSE on the four groups of synthetic signals."""
    panels = {}
    for group, members in GROUPS.items():
        if chosen := [number for number in members if number in plan.signals]:
            title = f"Group {group} (signal {', '.join(map(str, chosen))})"
            panels[title] = sweep(plan, [Case("signal", number) for number in chosen], "chi")
    report(plan, "figure6", panels)


def figure7(plan: Plan) -> None:
    """Phase RMSE at χ = 2.5e-5, and the pixels that unwrapping leaves off by over π."""
    rows, pictures = [], {}
    for name in plan.some(("truncated_gaussian", "shear_plane"), 1):
        truth, case = pl.objects.surface(name), Case("surface", name, 2.5e-5)
        fields = {method: estimate(plan.data, case, method) for method in COMPARED}
        fields["no noise"] = np.exp(1j * truth)
        phases = {method: unwrapped(field, truth) for method, field in fields.items()}
        wrong = [np.sum(abs(phase - truth) > np.pi) for phase in phases.values()]
        rows += [[f"{name}: RMSE", *errors(plan, case), ""], [f"{name}: wrong pixels", *wrong]]
        pictures[name] = {"truth": truth, **{method: phases[method] for method in COMPARED}}
    print_table(["Surface", *COMPARED, "no noise"], rows)
    if plan.output:
        plot_phases(pictures, plan.output / "dlpr-figure7.png", wrapped=False)


def unwrapped(field: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The unwrapped phase, less the whole turns by which it most often misses the truth."""
    phase = pl.unwrap(field)
    turns, counts = np.unique(np.rint((phase - truth) / (2 * np.pi)), return_counts=True)
    return phase - 2 * np.pi * turns[np.argmax(counts)]


def figure9(plan: Plan) -> None:
    """MRI slices at χ = 1e-5. The data has no stated licence: do not publish the picture."""
    cases = {f"slice {n}": Case("slice", n) for n in plan.slices}
    print_table(["MRI", *COMPARED], ([name, *errors(plan, case)] for name, case in cases.items()))
    if plan.output:
        pictures = {name: wrapped_phases(plan, case, COMPARED) for name, case in cases.items()}
        plot_phases(pictures, plan.output / "dlpr-figure9.png", wrapped=True)


def wrapped_phases(plan: Plan, case: Case, methods: Sequence[str]) -> dict[str, np.ndarray]:
    phases = {name: np.angle(estimate(plan.data, case, name)) for name in methods}
    return {"truth": np.angle(scan_of(plan.data, case).truth), **phases}


def figure10(plan: Plan) -> None:
    """Phase RMSE on MRI slices under Poisson noise."""
    panels = {f"MRI slice {n}": sweep(plan, [Case("slice", n)], "chi") for n in plan.slices}
    report(plan, "figure10", panels)


def figure11(plan: Plan) -> None:
    """Phase RMSE on MRI slices under Gaussian noise."""
    panels = {f"MRI slice {n}": sweep(plan, [Case("slice", n)], "snr") for n in plan.slices}
    report(plan, "figure11", panels)


def figure13(plan: Plan) -> None:
    """Phase RMSE on the octants. At χ = 1e-5 the paper has 0.41 for DLPR, 0.20 with the prior."""
    case = Case("surface", "octants")
    report(plan, "figure13b", {"Octants": sweep(plan, [case], "chi", WITH_PRIOR)})
    if plan.output:
        pictures = {"octants": wrapped_phases(plan, case, WITH_PRIOR[1:])}
        plot_phases(pictures, plan.output / "dlpr-figure13a.png", wrapped=True)


def table2(plan: Plan) -> None:
    """Phase RMSE at χ = 1e-5 on the MRI slices that the prior was not learned from."""
    rows = [[f"paper, {view} view", *scores, ""] for view, scores in PAPER_TABLE_2.items()]
    for n in plan.some(range(len(mri_slices(plan.data)) - 1, TRAINING_SLICES - 1, -1), 1):
        rows.append([f"ours, slice {n}", *errors(plan, Case("slice", n), WITH_PRIOR)])
    print_table(["MRI", *WITH_PRIOR], rows)


def settings(plan: Plan) -> None:
    """Phase RMSE on the scans of the authors' program: DLPR as printed, and SPAR's threshold."""
    variants = ("dlpr", "dlpr as printed", "adaptive")
    rows = (
        [name, AUTHORS_PROGRAM[name], *errors(plan, Case("authors", name), variants)]
        for name in plan.some(DLPR_CASES, 1)
    )
    print_table(["Scan", "Authors' program", *variants], rows)
    order = ("twf", "gs-f", "spar, threshold 1.4", "spar", "dlpr", "adaptive")
    print_table(["Scan", *order], [["mri", *errors(plan, Case("authors", "mri"), order)]])


def timings(plan: Plan) -> None:
    """For the truncated Gaussian at χ = 1e-5. Ours are CPU time, after compilation."""
    case, passes = Case("signal", 1), []
    for method in WITH_PRIOR:
        estimate(plan.data, case, method)
        seconds = run(plan.data, case, method)[1]
        passes.append(round(seconds / pass_time(scan_of(plan.data, case).intensities)))
    paper = [str(PAPER_SECONDS.get(method, "")) for method in WITH_PRIOR]
    print_table(["Time", *WITH_PRIOR], [["paper, seconds", *paper], ["ours, passes", *passes]])


def snr(plan: Plan) -> None:
    """The global SNR of the paper's equation 12, in dB."""

    def decibels(number: int, chi: float) -> float:
        scan = scan_of(plan.data, Case("signal", number, chi))
        counts = pl.simulate(scan.truth, scan.optics).astype(float) / scan.noise.gain
        return 10 * np.log10(np.sum(counts**2) / np.sum(counts))

    rows = []
    for chi, published in PAPER_SNR.items():
        unit, _, *others = (decibels(number, chi) for number in range(1, 10))
        spread = f"{min(others):.1f} to {max(others):.1f}"
        rows.append([f"{chi:g}", str(published), f"{unit:.1f}", spread])
    print_table(["χ", "Paper", "Unit amplitude", "Signals 3 to 9"], rows)


PARTS = {
    part.__name__: part
    for part in (
        *(figure6, figure7, figure9, figure10, figure11, figure13),
        *(table2, settings, timings, snr),
    )
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--quick", action="store_true", help="one object and two noise levels")
    parser.add_argument("--signals", nargs="+", type=int, choices=range(1, 10), help="for figure6")
    parser.add_argument("--slices", nargs="+", type=int, choices=range(9), help="for figures 9-11")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="write the plots here")
    options = parser.parse_args()
    signals = options.signals or ([1] if options.quick else range(1, 10))
    slices = options.slices or ([8] if options.quick else [6, 7, 8])
    if options.output:
        options.output.mkdir(parents=True, exist_ok=True)
    plan = Plan(options.data, options.output, signals, slices, options.quick)
    for name in options.only:
        print(f"\n## {name}\n\n{PARTS[name].__doc__}", flush=True)
        PARTS[name](plan)


if __name__ == "__main__":
    main()
