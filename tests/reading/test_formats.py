import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyreadstat
import pytest

import obn_dist
from obn_dist import InputError
from obn_dist.reading import table as limits
from obn_dist.reading.readers import native, packed, statistical
from tests.reading.tables import AGREEMENT, battery, levels, load

CLEAN = battery().mask(np.random.default_rng(1).random((200, 4)) < 0.05)
CODES = (CLEAN.fillna(0).to_numpy().T - 1).astype(np.int8)


def write_stream(frame, path):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=64)


def write_zstd(frame, path):
    with pa.output_stream(path, compression="zstd") as file:
        file.write(frame.to_csv(index=False).encode())


WRITERS = {
    **dict.fromkeys(
        ("csv", "CSV", "csv.gz", "csv.bz2", "csv.xz", "csv.zip"), lambda frame, path: frame.to_csv(path, index=False)
    ),
    "csv.zst": write_zstd,
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "new.dta": pyreadstat.write_dta,
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path, file_format_version=5),
    "v8.xpt": pyreadstat.write_xport,
    "parquet": lambda frame, path: frame.set_axis(np.arange(len(frame)) ** 2).to_parquet(path),
    "arrow": lambda frame, path: frame.to_feather(path),
    "arrows": write_stream,
}


def saved(tmp_path, ending, frame=CLEAN):
    path = tmp_path / f"survey.{ending}"
    WRITERS[ending](frame, path)
    return path


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_same_survey(tmp_path, ending):
    survey = load(saved(tmp_path, ending))
    assert levels(survey) == dict.fromkeys(CLEAN, (1, 2, 3, 4))
    assert not survey.left_out
    np.testing.assert_array_equal(survey.codes, CODES)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype("Int8"),
        lambda frame: frame.astype("Int64"),
        lambda frame: frame.astype("float16"),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype("string"),
        lambda frame: frame.map(lambda cell: "2" if cell == 2 else cell),
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(pd.concat([frame.iloc[:3], frame]).astype("Int8").reset_index(drop=True))[
            3:
        ],
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast(pl.String),
    ],
)
def test_every_kind_of_table_gives_the_same_survey(convert):
    np.testing.assert_array_equal(load(convert(CLEAN)).codes, CODES)


def test_formats_give_identical_replicates(tmp_path):
    data = obn_dist.simulate(items=5, rows=200, levels=4, edge_probability=0.5, missing_share=0.05).data.astype(float)
    words = data.map(lambda code: AGREEMENT[int(code) - 1], na_action="ignore")
    sources = [saved(tmp_path, ending, data) for ending in ("csv", "sav", "xpt")] + [saved(tmp_path, "xlsx", words)]
    runs = [obn_dist.learn(source, bootstrap=3, restarts=1, workers=1) for source in sources]
    first, *others = [[(one.score, one.graph.edges.tolist()) for one in run.replicates] for run in runs]
    assert any(edges for _, edges in first)
    assert others == [first] * 3


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_labels_and_questions_are_kept_in_code_order(tmp_path, ending):
    labels = {1: "nie", 2: "manchmal", 3: "manchmal", 4: "immer"}
    write = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}[ending]
    path = tmp_path / f"survey.{ending}"
    write(CLEAN, path, column_labels={"q1": "Müde?"}, variable_value_labels=dict.fromkeys(CLEAN, labels))
    item = load(path).items[0]
    assert (item.levels, item.labels, item.text) == ((1, 2, 3, 4), tuple(labels.values()), "Müde?")
    assert [item.position(name) for name in (3, "3.0", " IMMER")] == [2, 2, 3]
    for name, fault in (("manchmal", "several levels"), (7, "no level")):
        with pytest.raises(InputError, match=fault):
            item.position(name)


def test_declared_missing_codes_and_ranges_are_gaps(tmp_path):
    path = tmp_path / "survey.sav"
    ranges = {"q1": [6], "q2": [{"lo": 5, "hi": 6}]}
    pyreadstat.write_sav(battery(range(1, 7)), path, missing_ranges=ranges)
    assert [len(item.levels) for item in load(path).items] == [5, 4, 6, 6]


def test_declared_category_order_is_kept(tmp_path):
    order = ["wenig", "mittel", "viel"]
    frame = battery(order).astype(pd.CategoricalDtype(order, ordered=True))
    enums = pl.from_pandas(battery(order)).cast(pl.Enum(order))
    for data in (frame, enums, saved(tmp_path, "parquet", frame), saved(tmp_path, "arrow", frame)):
        assert load(data).items[0].levels == tuple(order)


def test_the_data_sheet_is_found_and_a_codebook_can_name_another(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Two waves"]}).to_excel(book, sheet_name="Cover", index=False)
        CLEAN.to_excel(book, sheet_name="Spring", index=False, startrow=2, startcol=1)
        battery(range(3)).to_excel(book, sheet_name="Autumn", index=False)
    survey = load(path)
    np.testing.assert_array_equal(survey.codes, CODES)
    assert "'Autumn'" in survey.notices[0]
    assert load(path, 'sheet = "Autumn"').items[0].levels == (0, 1, 2)
    with pytest.raises(InputError, match="no sheet 'Winter'"):
        load(path, 'sheet = "Winter"')


@pytest.mark.parametrize("ending", [ending for ending in WRITERS if ending not in ("CSV", "tsv")])
def test_a_truncated_file_is_called_so(tmp_path, ending):
    path = saved(tmp_path, ending, battery(names="abcdefg", rows=2000))
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 160 * 80 + 80])
    with pytest.raises(InputError, match="truncated"):
        load(path)


@pytest.mark.parametrize(
    ("real", "named", "message"),
    [
        ("sav", "csv", r"an SPSS file.*\.sav"),
        ("xlsx", "xls", r"a workbook.*\.xlsx"),
        ("csv.gz", "csv", r"compressed text.*\.gz"),
        ("parquet", "dta", "a Parquet file"),
        ("csv", "xlsx", "not a workbook"),
        ("csv", "sas7bdat", "not a SAS file"),
        ("csv", "csv.gz", "not compressed text"),
    ],
)
def test_a_mislabelled_file_is_called_so(tmp_path, real, named, message):
    path = shutil.move(saved(tmp_path, real), tmp_path / f"renamed.{named}")
    with pytest.raises(InputError, match=f"mislabelled.*{message}"):
        load(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n,,\n", "is empty"),
        ("a.csv", b"a,b,c\n", "a header but no rows"),
        ("a.csv", b"a,b,c", "a header but no rows"),
        ("a.csv", b"1,2,2\n2,1,1\n1,1,2\n", "no header"),
        ("a.csv", b"a\n1\n2\n1\n2\n", "at least two items"),
        ("a.csv", b"a,b\n1,2\n2,1\n", "too little"),
        ("a.csv", b"a,b,c\n1,2,3\n1,2,3,4\n2,2,1\n3,1,1\n", "Line 3 .* 4 cells"),
        ("a.csv", b'a,b,c\n1,2,"x"\n2,1,"so fa', "truncated"),
        ("a.csv", b'a,b,c\n1,2,x\n2,1,"so\n1,1,y\n2,2,z\n', "never closed"),
        ("a.csv", b"101,3,4,2\n102,3,1,2\n103,1,4,1\n", "no header"),
        ("a.csv", b"<!DOCTYPE html><html>Sign in</html>", "web page"),
        ("a.csv", bytes(range(128)) * 9, "mislabelled"),
        ("a.docx", b"X\n", "Cannot tell the format"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)


def test_what_is_no_file_or_table_is_refused(tmp_path):
    for data, message in (
        (tmp_path / "absent.csv", "does not exist"),
        (tmp_path, "a folder"),
        (np.ones((5, 5)), "not ndarray"),
        (pd.DataFrame(), "is empty"),
    ):
        with pytest.raises(InputError, match=message):
            load(data)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "sav", "xpt", "parquet", "arrow"])
@pytest.mark.parametrize(("limit", "most"), [("MOST_ROWS", 100), ("MOST_COLUMNS", 3), ("MOST_CELLS", 500)])
def test_shapes_past_a_limit_are_refused(tmp_path, monkeypatch, ending, limit, most):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match=f"the limit is {most}"):
        load(saved(tmp_path, ending))


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "csv.zip", "xlsx"])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(limits, "MOST_BYTES", 2000)
    with pytest.raises(InputError, match="larger than the limit"):
        load(saved(tmp_path, ending))


def test_a_large_packed_file_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "_HELD_UNMEASURED", 100)
    np.testing.assert_array_equal(load(saved(tmp_path, "csv.gz")).codes, CODES)


def test_a_far_off_cell_does_not_fill_the_memory(tmp_path):
    book = openpyxl.load_workbook(saved(tmp_path, "xlsx"))
    book.active["XFD1000000"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="the limit is"):
        load(tmp_path / "far.xlsx")


def test_items_and_levels_are_limited():
    with pytest.raises(InputError, match="1,001 items, and the limit is 1,000"):
        load(pd.DataFrame(np.tile([[1], [2], [3], [1]], 1001)).add_prefix("q"))
    frame = battery().assign(score=np.arange(200) % 65)
    with pytest.raises(InputError, match="limit of 64 levels"):
        load(frame, f"[columns.score]\nlevels = {list(range(65))}")
    assert len(load(frame, f"[columns.score]\nlevels = {list(range(64))}\nmissing = [64]").items[-1].levels) == 64


def test_an_archive_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", "a,b")
        archive.writestr("b.csv", "a,b")
    with pytest.raises(InputError, match="holds 2 files"):
        load(tmp_path / "two.zip")


def test_a_sas_file(tmp_path):
    """No Python library writes the format, so six made-up rows were converted with ReadStat's command."""
    stored = Path(__file__).with_name("stored") / "made-up.sas7bdat"
    survey = load(stored)
    assert survey.codes.tolist() == [[0, 1, 2, -1, 2, 1], [2, 0, 1, 1, 0, -1], [1, 1, 0, 2, 2, 0]]
    assert survey.items[0].text == "Sleep"
    (tmp_path / "cut.sas7bdat").write_bytes(stored.read_bytes()[:9000])
    with pytest.raises(InputError, match="truncated"):
        load(tmp_path / "cut.sas7bdat")


def test_a_sas_catalog_labels_the_codes_without_replacing_them(tmp_path, monkeypatch):
    """No library writes catalogs, so the formats are put into what pyreadstat returns."""
    path = shutil.copy(Path(__file__).with_name("stored") / "made-up.sas7bdat", tmp_path)
    bare, read = load(path), pyreadstat.read_sas7bdat
    (tmp_path / "formats.sas7bcat").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"labels in .*formats.sas7bcat cannot be read"):
        load(path)

    def with_formats(*arguments, **options):
        frame, about = read(*arguments, **options)
        about.variable_to_label = dict.fromkeys(about.column_names, "OFT8")
        return frame, about

    catalog, labels = pyreadstat.metadata_container(), ("selten", "oft", "oft")
    catalog.value_labels = {"OFT": dict(zip(map(float, bare.items[0].levels), labels, strict=True))}
    monkeypatch.setattr(
        statistical, "isolated", lambda function, *arguments, **options: function(*arguments, **options)
    )
    monkeypatch.setattr(pyreadstat, "read_sas7bdat", with_formats)
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path, **options: ({}, catalog))
    survey = load(path)
    assert (survey.items[0].levels, survey.items[0].labels) == (bare.items[0].levels, labels)
    np.testing.assert_array_equal(survey.codes, bare.codes)


STORED = Path(__file__).with_name("stored")
SWEDISH = ("aldrig", "sällan", "ofta", "alltid")


def test_files_that_r_wrote_give_the_replicates_of_their_csv():
    def replicates(name):
        run = obn_dist.learn(STORED / name, bootstrap=3, restarts=1, workers=1)
        return [(one.score, one.graph.edges.tolist()) for one in run.replicates]

    expected = replicates("made-up.csv")
    assert any(edges for _, edges in expected)
    for name in ("ordered.rds", "factors.rds", "matrix.rds", "workspace.RData"):
        assert replicates(name) == expected, name


def test_r_keeps_labels_and_a_chosen_order_but_not_the_alphabets():
    item = load(STORED / "workspace.RData").items[0]
    assert (item.levels, item.labels, item.text) == ((1, 2, 3, 4), SWEDISH, "Trött?")
    assert load(STORED / "workspace.RData", 'sheet = "small"').rows_read == 12
    assert load(STORED / "factors.rds").items[0].levels == SWEDISH
    with pytest.raises(InputError, match="not certain"):
        load(STORED / "alphabetical.rds")


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "mac_roman", "cp1252", "windows-1252"])
def test_pythons_names_of_encodings_work_for_spss(tmp_path, encoding):
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(CLEAN, path, column_labels={"q1": "M#de?"})
    path.write_bytes(path.read_bytes().replace(b"M#de?", "Müde?".encode(encoding)))
    assert load(path, encoding=encoding).items[0].text == "Müde?"


@pytest.mark.parametrize(("ending", "kind"), [("sav", "DATE11"), ("sav", "DATETIME20"), ("dta", "%td"), ("dta", "%tc")])
@pytest.mark.parametrize("odd", [1e15, -1e15, 1e300])
def test_an_impossible_date_spoils_only_its_column(tmp_path, ending, kind, odd):
    write = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}[ending]
    write(CLEAN.assign(q5=[odd] + [1.0] * 199), tmp_path / f"a.{ending}", variable_format={"q5": kind})
    assert load(tmp_path / f"a.{ending}").left_out == {"q5": "a date"}


def test_a_large_file_of_spss_is_read_like_a_small_one(tmp_path, monkeypatch):
    frame = CLEAN.assign(w=np.linspace(1, 2, 200), town=["Ulm", "Kiel"] * 100, day=pd.Timestamp("2024-01-02"))
    small = load(path := saved(tmp_path, "sav", frame), weights="w")
    monkeypatch.setattr(
        statistical, "isolated", lambda function, *arguments, **options: function(*arguments, **options)
    )
    monkeypatch.setattr(native, "_BYTES_WORTH_PANDAS", 0)
    large = load(path, weights="w")
    assert (large.left_out, large.design.fingerprint()) == (small.left_out, small.design.fingerprint())
    np.testing.assert_array_equal(large.codes, CODES)


def test_hidden_sheets_and_formatted_empty_cells_are_passed_over(tmp_path):
    book = openpyxl.load_workbook(saved(tmp_path, "xlsx"))
    book.active["XFD1000000"].font = openpyxl.styles.Font(bold=True)
    hidden = book.create_sheet("Lists", 0)
    for row in [list("abcd"), *battery(range(3), rows=300).to_numpy().tolist()]:
        hidden.append(row)
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "b.xlsx")
    np.testing.assert_array_equal(load(tmp_path / "b.xlsx").codes, CODES)
    assert load(tmp_path / "b.xlsx", 'sheet = "Lists"').names == tuple("abcd")
