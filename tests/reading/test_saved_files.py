"""Files as people and survey platforms save them give the clean file's result."""

import csv

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obn_dist import InputError
from obn_dist.survey.cells import read_cell, read_cells
from tests.reading.tables import AGREEMENT, battery, levels, load

NUMBERS = battery(names=("Müde", "Ärger", "sueño", "café")).assign(w=np.linspace(0.5, 2.5, 200).round(3))
TEXT = NUMBERS.to_csv(index=False, lineterminator="\n")
HEAD, BODY = TEXT.split("\n", 1)
WORDS = battery(AGREEMENT)


def assert_clean(path, **options):
    survey, clean = load(path, weights="w", **options), load(NUMBERS, weights="w")
    assert survey.items == clean.items
    np.testing.assert_array_equal(survey.codes, NUMBERS.iloc[:, :4].T - 1)
    assert survey.design.fingerprint() == clean.design.fingerprint()


SAVED = {
    "semicolons": NUMBERS.astype(float).to_csv(index=False, sep=";", decimal=","),
    "semicolons and points": NUMBERS.to_csv(index=False, sep=";"),
    "tabs and decimal commas": NUMBERS.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": NUMBERS.to_csv(index=False, decimal=","),
    "all quoted": NUMBERS.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "3.0": NUMBERS.astype(float).to_csv(index=False),
    "pandas's index": NUMBERS.to_csv(),
    "R's row names": NUMBERS.to_csv(index_label=False),
    "R's write.table": NUMBERS.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "spaces and decimal commas": NUMBERS.to_csv(sep=" ", index=False, decimal=","),
    "aligned columns": NUMBERS.to_string(index=False),
    "a very long cell": NUMBERS.assign(note=["word " * 40_000, "1" * 200_000 + "x"] + [""] * 198).to_csv(index=False),
    "Windows": TEXT.replace("\n", "\r\n"),
    "old Mac": TEXT.replace("\n", "\r"),
    "spaces": TEXT.replace(",", " , "),
    "no last line end": TEXT.rstrip(),
    "spare delimiters": TEXT.replace("\n", ",,\n"),
    "spare delimiter in the rows": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "sep line": "sep=,\n" + TEXT,
    "title": "Wellbeing survey, wave 2\n\n" + TEXT,
    "padded title": '"Wellbeing\nsurvey",,,,\nExported:,2020-01-02,,,\n,,,,\n' + TEXT,
    "empty rows": HEAD + "\n\n,,,,\n" + BODY.replace("\n", "\n  \n", 3) + ",,,,\n\n",
    "footer": TEXT + "Total,500,500,500,300\n\nSource: our panel\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_layouts(tmp_path, name):
    (tmp_path / "a.csv").write_bytes(SAVED[name].encode())
    assert_clean(tmp_path / "a.csv")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_that_excel_writes(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes(TEXT.encode(encoding))
    assert_clean(tmp_path / "a.csv")


def test_the_encoding_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_bytes(TEXT.encode("mac_roman"))
    assert_clean(tmp_path / "a.csv", encoding="mac_roman")
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            load(tmp_path / "a.csv", encoding=wrong)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1250", ("nigdy", "często", "ciągle", "nie pamiętam")), ("cp1251", ("никогда", "часто", "всегда", "не знаю"))],
)
def test_garbled_labels_change_no_level_unasked(tmp_path, encoding, words):
    path, numbered = tmp_path / "a.csv", [f"{at} - {word}" for at, word in enumerate(words, start=1)]
    battery(words).to_csv(path, index=False, encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        load(path)
    battery(numbered).to_csv(path, index=False, encoding=encoding)
    np.testing.assert_array_equal(load(path).codes, battery().T - 1)
    for gap in ({"missing_codes": numbered[-1]}, {"codebook": f'[columns."q*"]\nmissing = ["{numbered[-1]}"]'}):
        with pytest.raises(InputError, match=r"cannot spell.*--encoding"):
            load(path, **gap)
        assert load(path, encoding=encoding, **gap).items[0].levels == tuple(numbered[:3])


def test_capitals_that_garbling_hides_do_not_split_a_level(tmp_path):
    battery(["1 - нет", "2 - часто", "2 - Часто"]).to_csv(tmp_path / "a.csv", index=False, encoding="cp1251")
    with pytest.raises(InputError, match="--encoding"):
        load(tmp_path / "a.csv")
    assert len(load(tmp_path / "a.csv", encoding="cp1251").items[0].levels) == 2


def test_a_sheet_with_a_title_text_numbers_and_totals(tmp_path):
    book = openpyxl.Workbook()
    rows = [[str(cell) if at % 3 else cell for cell in row] for at, row in enumerate(NUMBERS.to_numpy().tolist())]
    for row in (["Wellbeing survey"], [], list(NUMBERS), *rows[:50], [], *rows[50:], ["Total", 500, 500]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert_clean(tmp_path / "a.xlsx")


@pytest.mark.parametrize("count", [1, 3, 30])
@pytest.mark.parametrize("footer", ["", "Mean,2.5,2.5,2.5,2.5\nSD,1.12,1.12,1.12,1.12\n"])
def test_respondents_from_south_dakota_are_no_footer(tmp_path, count, footer):
    frame = battery()
    frame.insert(0, "state", ["AL"] * (200 - count) + ["SD"] * count)
    (tmp_path / "a.csv").write_text(frame.to_csv(index=False) + footer)
    np.testing.assert_array_equal(load(tmp_path / "a.csv").codes, battery().T - 1)


def test_stray_spaces_and_capitals_in_labels():
    messy = WORDS.copy()
    messy.iloc[::7] = messy.iloc[::7].map(lambda label: f" {label.upper().replace(' ', '  ')}\xa0")
    assert load(messy).items == load(WORDS).items
    np.testing.assert_array_equal(load(messy).codes, load(WORDS).codes)


@pytest.mark.parametrize("frame", [WORDS, battery()])
@pytest.mark.parametrize("ids", [True, False])
def test_qualtrics(tmp_path, frame, ids):
    frame = frame.assign(ResponseId=[f"R_{at}" for at in range(200)], Finished=[1, 0] * 100)
    head, body = frame.to_csv(index=False).split("\n", 1)
    texts = 'I sleep well,"I eat, too",I rest,I play,Response ID,Finished\n'
    imports = ",".join(f'"{{""ImportId"":""QID{at}""}}"' for at in range(6)) + "\n"
    (tmp_path / "a.csv").write_text(f"{head}\n{texts}{imports * ids}{body}")
    survey = load(tmp_path / "a.csv")
    assert (survey.rows_read, survey.items[1].text) == (200, "I eat, too")
    np.testing.assert_array_equal(survey.codes, load(battery()).codes)


def test_qualtrics_with_a_column_added_by_hand(tmp_path):
    imports = ",".join(f'"{{""ImportId"":""QID{at}""}}"' for at in range(4))
    head, body = WORDS.assign(note="").to_csv(index=False).split("\n", 1)
    (tmp_path / "a.csv").write_text(f"{head}\nSleep,Eat,Rest,Play,\n{imports},\n{body}")
    np.testing.assert_array_equal(load(tmp_path / "a.csv").codes, load(WORDS).codes)


def test_surveymonkey(tmp_path):
    head = "Respondent ID,How do you feel?,,,I am content\n,Calm,Rested,Fit,Response\n"
    (tmp_path / "a.csv").write_text(head + WORDS.to_csv(header=False))
    names = [*(f"How do you feel?: {part}" for part in ("Calm", "Rested", "Fit")), "I am content"]
    assert levels(load(tmp_path / "a.csv")) == dict.fromkeys(names, AGREEMENT)


def test_an_unusual_first_respondent_is_no_header(tmp_path):
    frame = battery(AGREEMENT[1:3])
    frame.iloc[0] = [AGREEMENT[0], AGREEMENT[3]] * 2
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert load(tmp_path / "a.csv").rows_used == 200


def test_repeated_names_stay_apart(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,a,c\n" + battery().to_csv(header=False, index=False))
    assert load(tmp_path / "a.csv").names == ("a", "b", "a (2)", "c")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "12.5"], [1234, 12.5]),
        (["1.234", "12.345,5"], [1234, 12345.5]),
        (["1,234", "987"], ["1,234", 987]),
        (["1.234", "987"], ["1.234", 987]),
        (["1 234,5", "−2", 5.4e-79, "None", "NA"], [1234.5, -2, 0, "None", None]),
    ],
)
def test_numbers_are_read_by_their_column_or_not_at_all(cells, values):
    assert read_cells(cells) == values


@given(st.integers(-(10**6), 10**6), st.sampled_from(["{}", "{}.0", " {},00 ", "{:+}"]))
def test_whole_numbers_are_integers_however_written(number, spelling):
    value = read_cell(spelling.format(number))
    assert (value, type(value)) == (number, int)


@pytest.mark.parametrize("numeric", [False, True])
def test_surveymonkey_with_one_column_per_answer(tmp_path, numeric):
    words, rows = ("Poorly", "So-so", "Like a log"), ("Monday", "Friday - late")
    frame = battery(range(3), (*rows, "single"))
    head = [
        "ID,How did you sleep?,,,,,,And today?,,,Pets?,",
        ",".join(["", *(f"{row} - {word}" for row in rows for word in words), *words, "Cat", "Dog"]),
    ]
    body = [
        ",".join(
            [
                str(at),
                *((str(code + 1) if numeric else words[code]) * (code == k) for code in codes for k in range(3)),
                "Cat" * (at % 2),
                "Dog" * (at % 3 == 0),
            ]
        )
        for at, codes in enumerate(frame.to_numpy().tolist())
    ]
    body[:20] = [line.replace("So-so", " so-so") for line in body[:20]]
    (tmp_path / "a.csv").write_text("\n".join([*head, *body]))
    survey = load(tmp_path / "a.csv", columns="How did you sleep?: Monday,How did you sleep?: Friday - late,And today?")
    assert {item.labels for item in survey.items} == {words}
    np.testing.assert_array_equal(survey.codes, frame.T)
    assert "Pets?: Dog" in survey.left_out
