import subprocess
import sys

import numpy as np

import phaseless as pl
from phaseless.records import Scan


def test_fresh_interpreter_knows_the_stored_kinds(tmp_path):
    path = tmp_path / "scan.h5"
    masks = np.ones((2, 3, 5), np.complex64)
    Scan(masks.real, pl.CodedDiffraction(masks), noise=pl.Poisson(gain=10.0)).save(path)
    script = "import sys, phaseless; assert phaseless.load(sys.argv[1]).noise.gain == 10"
    subprocess.run([sys.executable, "-c", script, path], check=True)
