"""Phase RMSE on the scans that the DLPR authors' program drew, and of a class prior."""

import numpy as np
from common import DLPR_CASES, arguments, coded_scan, dlpr_case, error, print_table

import phaseless as pl

AUTHORS = (0.197, 0.056, 0.355, 0.499)

if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    scans = {name: dlpr_case(data, name) for name in DLPR_CASES}
    scans["quadratic, 120 photons"] = coded_scan(
        np.exp(1j * pl.objects.surface("quadratic")), photons=120
    )
    methods = ("gs-f", "dlpr", "adaptive")
    print_table(
        ["Scan", "Authors' DLPR", *methods],
        (
            [name, authors, *(error(scan, method) for method in methods)]
            for (name, scan), authors in zip(scans.items(), [*AUTHORS, ""], strict=True)
        ),
    )
    verdicts = [pl.reconstruct(s.intensities, s.optics, "dlpr").trusted for s in scans.values()]
    print(f"\nDLPR is trusted on {sum(verdicts)} of {len(verdicts)}.")
    prior = pl.learn(pl.objects.gaussian_family(), "dlpr")
    print_table(
        ["Prior-plugged DLPR on the octants", "RMSE"],
        (
            [f"margin {m}", error(scans["octants"], pl.DLPR(prior_noise_margin=m), prior=prior)]
            for m in (1.2, 1.5)
        ),
    )
