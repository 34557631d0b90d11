"""The DOLPHIn poster's table and its colour example, beside the poster's own figures."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import arguments, picture, print_table, ternary_scan
from scipy.stats import gmean

import phaseless as pl

IMAGES = {
    256: ("cameraman", "house", "peppers"),
    512: ("lena", "barbara", "boat", "fingerprint", "mandrill"),
}
OPERATORS = {"gx": "G X", "gxg": "G X Gᴴ", "gxh": "G X Hᴴ", "coded": "coded diffraction"}
METHODS = {
    "dolphin": pl.DOLPHIn(),
    "random-start": pl.DOLPHIn(random_start=True),
    "omp": pl.DOLPHIn(max_atoms=4),
    "overlap": pl.DOLPHIn(stride=4),
    "wf": pl.WF(iterations=75),
    "adaptive": "adaptive",
}
VARIANTS = ("random-start", "omp", "overlap")  # run on the table's coded diffraction only

# PSNR and SSIM of X, the same of R(DA), and atoms; then PSNR and SSIM of Wirtinger flow.
POSTER = {
    (256, "gx"): ((24.59, 0.5673, 23.06, 0.6618, 3.81), (18.83, 0.2840)),
    (256, "gxg"): ((22.71, 0.4146, 23.70, 0.7321, 7.51), (22.71, 0.4147)),
    (256, "gxh"): ((22.58, 0.4102, 23.63, 0.7249, 7.61), (22.57, 0.4098)),
    (256, "coded"): ((27.19, 0.7414, 26.61, 0.7650, 8.04), (12.81, 0.1093)),
    (512, "gx"): ((23.41, 0.6530, 22.67, 0.6802, 6.40), (18.80, 0.3770)),
    (512, "gxg"): ((22.56, 0.5281, 23.42, 0.7654, 11.51), (22.57, 0.5281)),
    (512, "gxh"): ((22.47, 0.5241, 23.41, 0.7647, 11.68), (22.47, 0.5240)),
    (512, "coded"): ((27.34, 0.7820, 26.33, 0.7663, 11.50), (12.98, 0.1537)),
}
POSTER_COLOUR = ((22.31, 0.61, None, None, 17.27), (12.66, 0.20))
COLUMNS = {"PSNR of X": 2, "SSIM of X": 3, "PSNR of R(DA)": 2, "SSIM of R(DA)": 3, "atoms": 1}


def poster_scan(image: np.ndarray, operator: str, seed: int) -> pl.Scan:
    """Two ternary masks at 20 dB, or complex normal matrices of 4N rows at 10 dB."""
    if operator == "coded":
        return ternary_scan(image, seed)
    parts = np.random.default_rng(seed).normal(0, 0.5**0.5, (2, 2, 4 * len(image), len(image)))
    left, other = parts[0] + 1j * parts[1]
    optics = pl.MatrixOptics(left, {"gx": None, "gxg": left, "gxh": other}[operator])
    noise = pl.noise_for(image, optics, snr=10)
    return pl.Scan(pl.simulate(image, optics, noise, seed), optics, noise=noise, truth=image)


def measure(scan: pl.Scan, method: object, seed: int) -> tuple[list[float], float]:
    """The scores, in the order of `COLUMNS` and as far as the method has them, and the seconds."""
    start = time.perf_counter()
    result = pl.reconstruct(
        scan.intensities, scan.optics, method, noise=scan.noise, bounds=(0, 1), seed=seed
    )
    seconds = time.perf_counter() - start
    images = [image for image in (result.field, result.patch_image) if image is not None]
    scores = [
        score(image, scan.truth) for image in images for score in (pl.metrics.psnr, pl.metrics.ssim)
    ]
    return scores + [result.mean_atoms] * (result.mean_atoms is not None), seconds


def rows(
    case: str, scans: Sequence[pl.Scan], methods: Sequence[str], poster: tuple
) -> Iterator[list[str]]:
    """For each method its mean scores, the poster's in brackets, and its geometric mean time."""
    for name in methods:
        runs = [measure(scan, METHODS[name], seed) for seed, scan in enumerate(scans)]
        scores, seconds = zip(*runs, strict=True)
        printed = {"dolphin": poster[0], "random-start": poster[0], "wf": poster[1]}.get(name, ())
        cells = [""] * len(COLUMNS)
        for n, (score, digits) in enumerate(
            zip(np.mean(scores, 0), COLUMNS.values(), strict=False)
        ):
            cells[n] = f"{score:.{digits}f}"
            if n < len(printed) and printed[n] is not None:
                cells[n] += f" ({printed[n]:.{digits}f})"
        yield [case, name, *cells, f"{gmean(seconds):.2f}"]


def table(
    data: Path, size: int, operator: str, methods: Sequence[str], repeats: int, images: int | None
) -> Iterator[list[str]]:
    pictures = [picture(data / "images" / f"{name}{size}.png") for name in IMAGES[size][:images]]
    scans = [poster_scan(image, operator, seed) for seed, image in enumerate(pictures * repeats)]
    methods = [name for name in methods if operator == "coded" or name not in VARIANTS]
    return rows(f"{OPERATORS[operator]}, {size}", scans, methods, POSTER[size, operator])


def colour(data: Path, methods: Sequence[str], repeats: int) -> Iterator[list[str]]:
    image = picture(data / "images" / "mandrill.tiff")
    scans = [ternary_scan(image, seed, snr=15) for seed in range(repeats)]
    methods = [name for name in methods if name not in ("omp", "overlap")]
    return rows("colour Mandrill, 512", scans, methods, POSTER_COLOUR)


def main() -> None:
    parser = arguments(__doc__)
    cases = [*OPERATORS, "colour"]
    parser.add_argument("--quick", action="store_true", help="one 256×256 image, two operators")
    parser.add_argument("--sizes", nargs="+", type=int, choices=IMAGES)
    parser.add_argument("--operators", nargs="+", choices=cases, help="colour is one 512×512 image")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--repeats", type=int, help="runs an image; the poster has 3")
    parser.add_argument("--images", type=int, help="only the first few images of each size")
    options = parser.parse_args()
    sizes = options.sizes or ([256] if options.quick else list(IMAGES))
    operators = options.operators or (["gx", "coded"] if options.quick else cases)
    repeats, images = (
        options.repeats or (1 if options.quick else 3),
        1 if options.quick else options.images,
    )

    def all_rows() -> Iterator[list[str]]:
        for size in sizes:
            for operator in operators:
                if operator != "colour":
                    yield from table(options.data, size, operator, options.methods, repeats, images)
        if "colour" in operators:
            yield from colour(options.data, options.methods, repeats)

    small = ternary_scan(picture(options.data / "images" / "house256.png")[::8, ::8])
    for name in options.methods:
        measure(small, METHODS[name], 0)  # loads the compiled kernels before anything is timed
    print("In brackets: the poster's figures, which are means over all its images.")
    print_table(["case", "method", *COLUMNS, "seconds"], all_rows())


if __name__ == "__main__":
    main()
