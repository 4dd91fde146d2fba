"""Data as people have it gives the clean file's run, or a message that names the cause."""

import datetime
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import specsweep
from specsweep import InputError, Job, Settings, limits

TINY = {"n_qubits": 2, "n_layers": 3, "epochs": 5}
X = 1990 + np.arange(32) / 2
Y = np.round(3 + np.sin(np.pi * np.arange(32) / 4), 4)
ROWS = "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))
CLEAN = "x,y,note\n" + ROWS.replace("\n", ",a\n")
DAYS = [datetime.date(2020, 1, 20) + datetime.timedelta(day) for day in range(32)]

pytestmark = pytest.mark.usefixtures("cli")


def saved(content, name="data.csv", **settings):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Settings(dataset=name, **TINY, **settings)


def given(x=X, y=Y, **settings):
    return Settings(dataset=(x, y), **TINY, **settings)


def dated(pattern, days=DAYS):
    return "x;y\n" + "".join(f"{day:{pattern}};{y}\n" for day, y in zip(days, Y, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "Results, x and all\n\n" + CLEAN.replace("\n", "\n,,\n"),
        "sep=;\n" + CLEAN.replace(",", " ; ").replace("x", '"X"').replace("y", "Y"),
        CLEAN.replace(",a\n", ",\n").replace("\n", "\r"),
        CLEAN.replace(",", '","').replace("\n", '"\n"').replace(".", ",").join('""')[:-2],
        CLEAN.replace(",a\n", ',5" pipe\n', 1).replace(",a\n", ',"two\nlines"\n', 1),
        '# x and y, in "odd units\n' * 300 + CLEAN + "\n# the end\n",
        "note,x,y\n" + "".join(f"#{at},{row}\n" for at, row in enumerate(ROWS.split())),
        ROWS,
        "# free to use, with thanks\n" + ROWS.replace(",", ";  "),
        "# x,y\n" + ROWS,
        "#  x   y\n" + ROWS.replace(",", "  \t ").replace("\n", " \n  ").rstrip() + " *\n",
        "% by MATLAB\n" + ROWS.replace(",", " ").replace(".", ","),
        CLEAN.replace("note", "°C").encode("cp1252"),
        CLEAN.encode("utf-16"),
        "# y,x,z\n" + CLEAN,
        ROWS.replace(",", "\t").replace("\n", "\t\n"),
    ],
    ids=range(19),
)
def test_text_as_people_save_it(text):
    assert saved(text) == given()


@pytest.mark.parametrize("header", ["", "Station 12\n\n", "a,b,c\n", "# a,b,c\n"])
def test_positions_keep_the_first_row(header):
    text = header + "".join(f"7,{row}\n" for row in ROWS.split())
    assert saved(text, x_columns=1, y_column=-1) == given()


def test_a_minus_sign_in_utf_8_is_not_taken_for_another_encoding():
    assert saved(CLEAN.replace(",4.0", ",\N{MINUS SIGN}4.0", 1), outliers="keep") == given(
        y=np.where(np.arange(32) == 2, -4, Y), outliers="keep"
    )


def test_other_containers():
    frame = pl.DataFrame({"x": X, "y": Y})
    parquet, array, book = io.BytesIO(), io.BytesIO(), io.BytesIO()
    zoned = pa.array(np.arange(32), pa.timestamp("s", "+05:30"))
    pq.write_table(frame.to_arrow().append_column("when", zoned), parquet)
    np.save(array, frame.to_numpy())
    with xlsxwriter.Workbook(book) as workbook:
        sheet = workbook.add_worksheet()
        for at, row in enumerate([["A title"], [], ["X", "Y"], *frame.rows()]):
            sheet.write_row(at, 1, row)
    assert saved(parquet.getvalue(), "a.parquet") == saved(array.getvalue(), "a.npy") == given()
    assert saved(book.getvalue(), "a.XLSX") == given()
    assert saved(gzip.compress(CLEAN.encode()), "a.csv.gz") == given()
    assert saved(parquet.getvalue(), "a.parquet", x_columns="when") == given(np.arange(32) / 86400)
    for name in ("a.parquet", "a.npy", "a.xlsx", "a.csv.gz"):
        with pytest.raises(InputError, match=f"{name}: (is not a whole|cannot be read)"):
            saved(b"PK\x03\x04 and no more", name)


def test_errors_in_a_workbook_are_no_empty_rows():
    book = io.BytesIO()
    with xlsxwriter.Workbook(book) as workbook:
        sheet = workbook.add_worksheet()
        for at, row in enumerate(zip(X, Y, strict=True)):
            sheet.write_row(at, 0, row)
        for column in range(2):
            sheet.write_formula(5, column, "=1/0", value="#DIV/0!")
    with pytest.raises(InputError, match=r"row 6, column #0: .*#DIV/0!"):
        saved(book.getvalue(), "a.xlsx")


def test_a_name_may_start_like_a_comment_and_a_minus_one_may_be_a_step():
    assert saved("% cover,y\n" + ROWS, x_columns="% cover") == given()
    assert given(np.arange(-1, 31)).parts.data.scale.x_offset == [-1]


def test_months_of_pandas_and_tables_of_arrow():
    months = pd.period_range("2000-01", periods=32, freq="M")
    assert given(months) == given(months.to_timestamp())
    assert Settings(dataset=pa.table({"x": X, "y": Y}), **TINY) == given()


def test_frames_and_arrays():
    table = {"Y": Y, "other": ["a"] * 32, "x": X}
    sources = pl.DataFrame(table), pd.DataFrame(table), pd.DataFrame(table).set_index("x")
    pairs = (list(X), list(Y)), (X[:, None], Y[:, None]), (sources[1][["x"]], sources[1]["Y"])
    assert {Settings(dataset=each, **TINY) for each in (*sources, *pairs, np.c_[X, Y])} == {given()}
    with pytest.raises(InputError, match=r"a row of x for each value of y.*\(32,\), \(31,\)"):
        given(y=Y[1:])


def test_a_sweep_over_objects_opens_without_them():
    sources = [pd.DataFrame({"x": X, "y": Y}), (X, -Y)]
    job = Job(fixed=TINY, grid={"dataset": sources}).override(seeds=2)
    specsweep.run(job.override(dataset=(X, 2 * Y)), "out", serial=True, quiet=True)
    specsweep.run(job, "out", serial=True, quiet=True)
    assert specsweep.scores("out")["runs"].to_list() == [2, 2, 2]
    assert len(specsweep.scores("out", where={"dataset": "frame"})) == 1


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d %b %Y"],
)
def test_dates(pattern):
    assert saved(dated(pattern)) == saved(dated(pattern), date_format=pattern) == given(DAYS)
    assert given(DAYS) == given(18281.0 + np.arange(32)) == given(pd.to_datetime(DAYS))


@pytest.mark.parametrize("pattern", ["%Y%m", "%d/%m/%Y", "%m/%d/%y"])
def test_dates_that_could_be_read_otherwise_need_their_format(pattern):
    months = [datetime.date(1990 + month // 12, month % 12 + 1, 1) for month in range(32)]
    with pytest.raises(InputError, match="date_format"):
        saved(dated(pattern, months))
    assert saved(dated(pattern, months), date_format=pattern) == given(months)


def test_numbers_that_look_like_dates_can_stay_numbers():
    numbers = [int(f"{day:%Y%m%d}") for day in DAYS]
    assert given(numbers, date_format="none").parts.data.scale.x_offset == [20200120]


def test_missing_values_are_dropped_only_on_request_and_never_silently(cli):
    text = CLEAN.replace("1991.0,4.0", "1991.0,").replace("1995.0,4.0", "1995.0,-99.99")
    with pytest.raises(InputError, match=r"row 4, column y: .*got nothing.*missing: drop"):
        saved(text)
    with pytest.raises(InputError, match=r"row 12, column y: -99.99 .*missing_values: \[-99.99\]"):
        saved(text, missing="drop")
    settings = saved(text, missing="drop", missing_values=[-99.99])
    assert settings == given(np.delete(X, [2, 10]), np.delete(Y, [2, 10]))
    specsweep.run(Job(fixed=settings.departures), "out", serial=True, quiet=True)
    assert "data.csv: dropped 2 with a missing value, from row 4" in cli("table", "out").stdout


def test_a_decimal_mark_can_be_named():
    text = "x;y\n" + "".join(f"{t};{t + 1},250\n" for t in range(9))
    counted = np.arange(9)
    assert saved(text, decimal="comma") == given(counted, counted + 1.25)
    assert saved(text, decimal="point") == given(counted, 1000 * counted + 1250)


def test_months_across_a_row_become_points():
    rows = (f"{2000 + at},{','.join(map(str, row))}\n" for at, row in enumerate(Y.reshape(8, 4)))
    settings = saved("year,q1,q2,q3,q4\n" + "".join(rows), x_columns="year", y_column="Q1..Q4")
    assert settings == given(2000 + np.arange(32) / 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1991.0,4.0", "n/a,4.0"), "row 4, column x: .* got 'n/a'"),
        (CLEAN.replace("1991.0,4.0", "#N/A,4.0"), "row 4, column x: .* got '#N/A'"),
        (CLEAN.replace("1991.0,4.0", "1991.0,NaN"), "row 4, column y"),
        (CLEAN.replace("1991.0,4.0", "1991.0,1e999"), "row 4, column y"),
        (CLEAN.replace("1991.0,4.0", "1991.0,2020-03-01"), "row 4, column y: .*'2020-03-01'"),
        (ROWS.replace("1990.0,3.0", "1990.0,oops"), "row 1, column #1: .*'oops'"),
        (CLEAN.replace(".", ","), "row 2 has 5 cells, and the header has 3"),
        (CLEAN.replace(",4.0", ',"4,5"'), "use one decimal mark"),
        (CLEAN.replace("1991.0,4.0,a", "1991.0,2,9"), "row 4 has 2,9, which may be two cells"),
        ("x;y\n" + "".join(f"{t};{t + 1},250\n" for t in range(9)), "decimals or thousands"),
        ("x\ty\n1\t950\n2\t1.200\n3\t1.450\n4\t870\n", "decimals or thousands"),
        ("x,y,\n" + "1,1,5,\n2,2,25,\n" * 2, "4 cells, and the header has 2"),
        ("x z y\n1 2 3\n2 4\n3 1 1\n4 2 2\n", "row 3 has 2 cells, and the header has 3"),
        ("0,1\n" + ROWS, "row 1 may be data, or a header"),
        (ROWS.replace("\n", ",1\n"), "has no header.*positions from 0 to 2"),
        (CLEAN.replace("x,y", "x,yy"), "no column 'y'.*did you mean yy"),
        (CLEAN.replace("note", "Y"), "more than one column"),
        (CLEAN.replace(",4.0,a", ',4.0,"a', 1), "check its quotes"),
        (CLEAN + f"{X.sum()},{Y.sum()},\n", "row 34, column x: .*row of totals"),
        (CLEAN + "Total,96,\n", "row 34, column x: .*'Total'"),
        (CLEAN.replace("1991.0", "1091.0"), "row 4, column x: 1091 lies apart.*outliers: keep"),
        (CLEAN.replace(",4.0", ",-9999"), "row 4 and 3 more, column y: -9999 lies apart"),
        ("x,y\n" + "1,2\n2,2\n" * 3, "column y needs values that vary"),
        ("x,y\n1,2\n", "4 to 1,000,000 rows"),
        (bytes(range(256)), "is not text"),
        ("", "empty"),
        ("# x and y\n" + ROWS.replace(",", " 7 "), "may not be one name for each column"),
        ("x (s) y err\n" + ROWS.replace(",", " ").replace("\n", " 1 2\n"), "may not be one name"),
        (ROWS + CLEAN, "32 lines that look like data, from row 1, above the table"),
        ("1 NaN\n2 NaN\n" + ROWS.replace(",", " 7 "), "2 lines that look like data"),
        (
            ROWS + "".join(f"{2010 + at},{at}e-3\n{2020.5 + at},-32768\n" for at in range(20)),
            "32768",
        ),
        ("".join(f"{1990 + at // 12}.{at % 12 + 1:02},{y}\n" for at, y in enumerate(Y)), "%Y.%m"),
        ("".join(f"{2019 + at // 16}{at % 16 + 1:03},{y}\n" for at, y in enumerate(Y)), "%Y%j"),
    ],
    ids=range(33),
)
def test_bad_files_are_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        saved(text)


def test_text_in_a_typed_table_is_held_to_the_same_rules():
    with pytest.raises(InputError, match="row 2 has 1,100, which may mark decimals or thousands"):
        Settings(dataset=pl.DataFrame({"x": [1, 2, 3, 4], "y": ["900", "1,100", "950", "1,200"]}))


@pytest.mark.parametrize("seed", range(4))
def test_honest_values_are_not_taken_for_outliers(seed):
    random = np.random.default_rng(seed)
    draws = random.exponential(size=300), random.poisson(2, 300), random.choice([-1, 0, 1], 300)
    table = np.c_[*draws, random.integers(-1, 30, 300).clip(-5, 99) - 3, random.normal(size=300)]
    assert given(table[:, :-1], table[:, -1], track_frequencies=[[1, 0, 0, 0]]).parts.data.n_train


def test_an_outlier_can_be_kept():
    settings = saved(CLEAN.replace(",4.0", ",400", 1), outliers="keep")
    assert settings.parts.data.scale.y_offset == 201


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "DATA_FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="past the limit of 1 MiB"):
        saved(gzip.compress(bytes(2**21)), "a.csv.gz")
    with pytest.raises(InputError, match="65 features, past the limit of 64"):
        Settings(dataset=np.eye(66), x_columns="0..64", y_column=-1)
