"""Tables of positions, distances and directions are read rightly or refused."""

import csv
import random
from io import StringIO

import numpy as np
import pytest

import phaseless as pl
from phaseless import io
from phaseless.io.coordinates import read_directions, read_distances, read_positions

ROWS = "\n7,1\n9,4\n"
DOWN_ACROSS = np.array([[1, 7], [4, 9]])


@pytest.fixture
def table(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return io.ArrayFile(tmp_path / "table.csv")

    return write


@pytest.mark.parametrize(
    ("headings", "scale"),
    [
        ("XPOSITION,YPOSITION", 1),
        ("Horizontal,Vertical", 1),
        ("Position (X),Position (Y)", 1),
        ("# scan 5\n# x y", 1),
        ("Exposure,100\nsep=,\nx [px],y [px]", 1),
        ("x_mm_actual,y_mm_actual", 1e-3),
        ("StageXum,StageYum", 1e-6),
        ("Stage X / µm,Stage Y / µm", 1e-6),
        ("x in m,y in m", 1),
        ("x (Å),y (Å)", 1e-10),
        ("x,y (nm)", 1e-9),
        ("x,y\nmm,mm", 1e-3),
    ],
)
def test_headings_give_the_axes_and_the_unit(headings, scale, table):
    np.testing.assert_allclose(read_positions(table(headings + ROWS))[0], scale * DOWN_ACROSS)


@pytest.mark.parametrize(
    "text",
    [
        'x,y\n"1,207.5",1\n"12,009.0",4',
        "x;y\n1.207,5;1\n12.009;4",
        "x\ty\n1\u202f207,5\t1\n12\u202f009\t4",
        "x;y\n1'207.5;1\n12'009;4",
        ",x,y,note\n0,1207.5,1,\n1,12009,4,late",
        "time x y\n09:00:00 1207,5 1\n09:00:01 12009 4\nScan is complete",
        'x time y\n1207,5 "1 May 09:00" 1,0\n12009 "1 May 09:01" 4,0',
        "| x | y |\n|---|---|\n| 1207.5 | 1 |\n| 12009 | 4 |",
    ],
)
def test_numbers_in_any_locale(text, table):
    np.testing.assert_array_equal(read_positions(table(text))[0], [[1, 1207.5], [4, 12009]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fast,slow" + ROWS, "'fast,slow' does not say"),
        ("dx,dy" + ROWS, "plainly y"),
        ("x_steps,y_steps" + ROWS, "unit"),
        ("x (counts),y (counts)" + ROWS, "'counts'"),
        ("x (10 um),y (10 um)" + ROWS, "'10 um'"),
        ("x*1000 (um),y*1000 (um)" + ROWS, "no factor"),
        ("x (px),y (um)" + ROWS, "'px'"),
        ("# step 5 um\nx,y" + ROWS, "leaves the unit"),
        ("All in mm\nx,y" + ROWS, "'All in mm' leaves the unit"),
        ("x,y,unit\n7,1,mm\n9,4,mm", "'mm' leaves the unit"),
        ("x (mm),7,9,11\ny (mm),1,4,2", "one row for each frame"),
        ("u,7,9,11\nv,1,4,2", "one row for each frame"),
        ("x set,x read,y\n7,7.1,1\n9,9.1,4", "'x set' and 'x read'"),
        ("x;y\n1.207;1\n1.209;4", "thousands or decimals"),
        ("x\ty\n1,207\t1\n1,209\t4", "thousands or decimals"),
        ("#\tx\ty\n1\t1.207\t1.100\n2\t1.209\t1.104", "thousands or decimals"),
        ("x,y\n950,1\n1.000,4", "thousands or decimals"),
        ("x;y\n1.5;1\n2,5;4", "both 1.5 and 2,5"),
        ("x,y\n7,5,1,5\n9,5,4,5", "4 columns"),
        ("n,x,y\n1,7,1\n2,9,4\nSumme,16,5", "Summe"),
        ("x,y,\n7,1,\n9,4,\n8,2.5,Average", "Average"),
        ("x,y\n7,1\n#REF!,2\n9,4", "#REF!"),
        ("x;y\n7;1\n#NV;2\n9;4", "#NV"),
        ("x,y\n#####,2" + ROWS, "#####"),
        ("x,-y" + ROWS, "'-y'"),
        ("x (um),y up (um)" + ROWS, "y up"),
        ("-x (um),y (um)" + ROWS, "no factor"),
        ("x diff (um),y diff (um)" + ROWS, "plainly y"),
        ("# units: encoder counts\nx,y" + ROWS, "leaves the unit"),
        ("x,y\n7,1\nx,y\n9,4", "unlike"),
        ("frame,x,y\n2,9,4\n1,7,1", "order"),
        ("file,x,y\na.tif,7,1\nb.tif,9,4\na.tif,8,1", "2 rows for a.tif"),
        ("7,1,0\n8,4,0\n9,2,0", "3x3"),
    ],
)
def test_unclear_positions_are_refused(text, cause, table):
    with pytest.raises(pl.InputError) as refusal:
        read_positions(table(text))
    assert cause in str(refusal.value)


def test_a_first_coordinate_may_count_beside_other_coordinates(table):
    positions, _ = read_positions(table("# units: px\nx,y,z\n0,3,5\n1,8,5\n2,4,5"))
    np.testing.assert_array_equal(positions, [[3, 0], [8, 1], [4, 2]])


@pytest.mark.parametrize(
    ("text", "microns"),
    [
        ("Focus series\nplane,Defocus/nm\n1,−500\n2,1500", [-0.5, 1.5]),
        ("Abstand (mm)\n2\n2,5", [2000, 2500]),
        ('z (um)\n"10,5"\n"12,5"', [10.5, 12.5]),
        ("z (mm)\n41.500\n42.250", [41500, 42250]),
        ("# z (um)\n10.000\n20.125", [10, 20.125]),
        ("z (um);exposure\n1,250;0,5\n2,125;0,5", [1.25, 2.125]),
    ],
)
def test_distances(text, microns, table):
    assert read_distances(table(text)) == pytest.approx(1e-6 * np.array(microns))


@pytest.mark.parametrize(
    "text",
    [
        "Defocus (um)\n1,15\n2,30",
        "Defocus (um)\n1 150\n2 300",
        "Defocus (um),\n1,15\n2,30",
        "Defocus (um),cell A\n1,15\n2,30",
        "z stack\n1 15\n2 30",
        "z, um\n10,5\n20,5",
        "z (um)\n750\n1.500",
        "Heights in mm\nz\n1\n2",
        "15 um\n2 mm",
    ],
)
def test_unclear_distances_are_refused(text, table):
    with pytest.raises(pl.InputError):
        read_distances(table(text), "um")


@pytest.mark.parametrize(
    ("headings", "half"),
    [("NAx,NAy", 0.5), ("x (°),y (°)", 30), ("x,y\ndeg,deg", 30), ("x_mrad,y_mrad", 523.5988)],
)
def test_directions_become_sines(headings, half, table):
    sines = read_directions(table(f"{headings}\n0,{half}\n{-half},0"))
    np.testing.assert_allclose(sines, [[0.5, 0], [0, -0.5]], atol=1e-6)


@pytest.mark.parametrize(
    "headings", ["x (1/mm),y (1/mm)", "x_mm,y_mm", "kx,ky", "theta,phi", "In degrees\nx,y"]
)
def test_directions_in_other_terms_are_refused(headings, table):
    with pytest.raises(pl.InputError):
        read_directions(table(headings + "\n0,0.25\n0.5,0"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_refused(encoding, table):
    with pytest.raises(pl.InputError, match="UTF-8"):
        table("x (µm),y (µm)" + ROWS, encoding)


def exported(rng, axes, unit, values):
    """The text of `values` under a random choice of locale, headings and extra rows and columns."""
    point, gap = rng.choice([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u00a0")])
    style = rng.choice([",.3f", ",.4f", ",.10g", ".8e"])
    name = rng.choice(["{}", "{}position", "Pos{}", "Stage {}", "{}_set"])
    with_unit = rng.choice(["{} ({})", "{}_{}", "{}/{}", "{} [{}]", "row", "title"])

    def spelled(value):
        return format(value, style).translate({ord(","): gap, ord("."): point})

    def column(axis, numbers):
        heading = name.format(axis.upper() if name[0] == "P" else axis)
        heading = with_unit.format(heading, unit) if "{" in with_unit and unit else heading
        return [heading, unit, *map(spelled, numbers), spelled(sum(numbers))]

    rows = range(len(values))
    columns = [column(axis, numbers) for axis, numbers in zip(axes, values.T, strict=True)]
    extras = [
        ["time", "", *(f"2025-06-01 10:00:0{n}" for n in rows), ""],
        ["exposure", "ms", *(spelled(12.5) for _ in rows), ""],
        ["note", "", *(rng.choice(["", "ok", "a, b"]) for _ in rows), ""],
    ]
    columns += [extra for extra in extras if rng.random() < 0.25]
    rng.shuffle(columns)
    has_index = rng.random() < 0.5
    if has_index:
        columns.insert(0, [rng.choice(["", "frame", "#"]), "", *map(str, rows), "Gesamt"])
    lines = [list(line) for line in zip(*columns, strict=True)]
    if not has_index or rng.random() < 0.9:
        lines.pop()
    if with_unit != "row":
        lines.pop(1)
    if rng.random() < 0.05:
        lines = [list(line) for line in zip(*lines, strict=True)]
    if with_unit == "title" or rng.random() < 0.2:
        title = f"Run 4 in {unit}" if with_unit == "title" else rng.choice(["z scan", "Run 4"])
        lines.insert(0, [title] + [""] * rng.choice([0, len(lines[0]) - 1]))
    # Between commas or spaces, 1.250 is what NumPy writes for a fraction, and is read so.
    separator = rng.choice(";\t" if (gap, style) == (".", ",.10g") else ",;\t ")
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text := StringIO(), delimiter=separator, quoting=quoting).writerows(lines)
    return rng.choice(["", "", "\ufeff"]) + text.getvalue()


KINDS = {
    "positions": ("yx", "um", lambda file: read_positions(file)[0] * 1e6),
    "pixels": ("yx", "px", lambda file: read_positions(file)[0]),
    "distances": ("z", "um", lambda file: np.array(read_distances(file))[:, None] * 1e6),
    "directions": ("yx", "mrad", lambda file: np.arcsin(read_directions(file)) * 1e3),
}


@pytest.mark.parametrize("kind", KINDS)
def test_random_exports_are_right_or_refused(kind, table):
    rng, (axes, unit, read) = random.Random(kind), KINDS[kind]
    accepted, count = 0, 150
    for _ in range(count):
        step, origin = rng.choice([1, 0.5, 0.125, 50]), rng.choice([0, -20, 1, 950, 1100])
        steps = [[rng.randrange(9) for _ in axes] for _ in range(rng.randrange(2, 7))]
        values = origin + step * np.array(steps, float)
        text = exported(rng, axes, unit, values)
        try:
            found = read(table(text))
        except pl.InputError:
            continue
        np.testing.assert_allclose(found, values, atol=1e-6, err_msg=text)
        accepted += 1
    assert accepted > count / 2
