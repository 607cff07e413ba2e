import csv
import io
import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from data_helpers import as_choices, as_long, assert_holds, load, refusal
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from ogive.data import limits
from ogive.data.readers.delimited import DelimitedRows
from ogive.data.tokens import text_of


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def scores_as(wrong, right, separator=","):
    def change(line):
        spelled = ({"0": wrong, "1": right}.get(cell, cell) for cell in line.split(","))
        return separator.join(spelled)

    return each_line(change)


VARIANTS = {
    "plain": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " "),
    "aligned": each_line(lambda line: "".join(cell.rjust(6) for cell in line.split(","))),
    "padded": lambda text: text.replace(",", " , "),
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "trailing separators, not in header": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "leading separators": each_line(lambda line: "," + line),
    "empty lines": lambda text: "\n" + text.replace("\n", "\n \n", 70) + "\n\n",
    "empty rows": lambda text: text.replace("\n", "\n,,\n", 70) + ",,,,,,,,\n",
    "titles": lambda text: "Spring test, form B\n# 2026-03-01\n\n" + text,
    "groups above": lambda text: "Details,Values,\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "capital id": lambda text: text.replace("id", "Person ID", 1),
    "floats": scores_as("0.0", "1.0"),
    "decimal commas": scores_as("0,00", "1,00", ";"),
    "booleans": scores_as("FALSE", "True"),
    "long numbers": scores_as("0.000000000000000000e+00", "1.000000000000000000e+00"),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("shape", [pd.DataFrame, as_long], ids=["wide", "long"])
def test_ordinary_variants_of_text(clean, save, variant, shape):
    assert_holds(load(save(VARIANTS[variant](shape(clean).to_csv(index=False)))), clean)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["", "1", "0", 'a"b', "a,\nb", "é" * 5, "é"]), min_size=3, max_size=3
        ),
        min_size=1,
        max_size=5,
    )
)
def test_cells_come_back_as_they_were_written(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    reader = DelimitedRows(iter(["sep=,\n", *io.StringIO(text.getvalue())]))
    assert [cells for _, cells in reader] == rows
    [block] = reader.blocks(2, 3, 3)
    values, place = block.distinct(np.arange(3))
    assert [[text_of(values[i]) for i in row] for row in place] == rows
    assert block.texts(0) == [row[0] for row in rows]


def test_quoted_cells_that_span_lines_in_a_file_of_many_blocks(clean, save):
    frame = pd.concat([clean] * 80, ignore_index=True).assign(
        id=lambda f: f.index.map("p{}".format)
    )
    remarks = np.where(frame.index < 8000, 'late,\n"ill"', "fine")
    assert_holds(load(save(frame.assign(remarks=remarks))), frame)
    frame.loc[23_000, "q5"] = 7
    assert "Row 23002, column q5 holds '7'" in refusal(save(frame.assign(remarks=remarks)))


@pytest.mark.parametrize("separator", [",", " "])
def test_no_header(clean, save, separator):
    items = clean.drop(columns="id")
    for frame in (clean, items):
        assert_holds(load(save(frame.to_csv(sep=separator, header=False, index=False))), frame)
    long = as_long(clean).to_csv(sep=separator, header=False, index=False)
    assert_holds(load(save(long), long="1,2,3"), clean)
    choices = as_choices(clean).to_csv(sep=separator, header=False, index=False)
    assert_holds(load(save(choices), key=list("CACADCBB")), clean)


@pytest.mark.parametrize("names", ["12345678", "01234567", "ABCDEFGH"])
def test_items_named_like_answers(clean, save, names):
    named = clean.set_axis(["id", *names], axis=1)
    assert_holds(load(save(named)), named)
    assert_holds(load(save(named.iloc[:, 1:])), named.iloc[:, 1:])
    assert_holds(load(save(as_choices(named)), key=list("CACADCBB")), named)
    assert_holds(load(save(named.replace({0: 1, 1: 2})), recode="1=0,2=1"), named)


def test_the_header_can_be_named(clean, save):
    text = "Form,1,2026\n" + clean.to_csv(index=False)
    assert "Row 2" in refusal(save(text))
    assert_holds(load(save(text), header=2), clean)


def test_ids(clean, save):
    rows = clean.set_index("id").rename_axis(None)
    assert_holds(load(save(rows.to_csv())), clean)
    assert_holds(load(save(rows.to_csv(sep=" ", index_label=False, quoting=2))), clean)
    assert_holds(load(save(clean.to_csv())), clean)
    assert_holds(load(save(clean.rename(columns={"id": "code"}))), clean)
    assert_holds(load(save(rows.assign(who=rows.index)), id="who"), clean)
    clean.loc[[0, 99], "id"] = ["NA", "Zoë"]
    assert_holds(load(save(clean)), clean)
    clean.loc[7, "id"] = "Zoë"
    assert "Rows 9 and 101 have the same id, Zoë" in refusal(save(clean))
    assert_holds(load(save(clean), id="none", drop="id"), clean.iloc[:, 1:])


def test_without_ids_an_empty_row_is_a_person(clean, save):
    items = clean.iloc[:, 1:].astype(float)
    items.iloc[[0, 100, 299]] = np.nan
    assert_holds(load(save(items)), items)
    assert_holds(load(save(items), wrong="blank"), items)


def test_python_objects(clean):
    items = clean.iloc[:, 1:]
    for data in (
        clean.set_index("id", drop=False),
        clean.set_index("id"),
        clean.to_dict("list"),
        as_long(clean),
    ):
        assert_holds(load(data), clean)
    assert_holds(load(as_long(clean).set_index(["id", "item"])), clean)
    for data in (items, items.to_numpy(bool), items.to_numpy().tolist(), load(items).responses):
        assert_holds(load(data), items)
    gaps = items.mask(np.random.default_rng(0).random(items.shape) < 0.2)
    masked = np.ma.masked_array(items.to_numpy(), gaps.isna())
    for data in (gaps, gaps.to_numpy(), gaps.astype("Int8"), gaps.astype("category"), masked):
        assert_holds(load(data), gaps)
    for data in (None, np.zeros(5), [[0, 1], [1]], sparse.csr_array(items.to_numpy())):
        assert "Data is a path, a DataFrame, or an array" in refusal(data)
    assert "no rows" in refusal(clean[:0])
    assert "do not identify" in refusal(clean[["id"]])


def test_fixed_width(clean, save):
    lines = [f"{row[0]}  {''.join(map(str, row[1:]))}" for row in clean.to_numpy()]
    assert "--layout id=1-5,responses=7-14" in refusal(save("\n".join(lines)))
    lines[0] = lines[0][:6] + " " + lines[0][7:-1]
    clean = clean.astype({"q1": float, "q8": float})
    clean.loc[0, ["q1", "q8"]] = np.nan
    assert_holds(load(save("\n".join(lines)), layout="id=1-4,responses=7-14"), clean)


def test_json_lines(clean, save):
    clean = clean.iloc[::-1, [0, 3, 1, 2]]
    records = [{"subject_id": row.pop("id"), "responses": row} for row in clean.to_dict("records")]
    text = "\n".join(map(json.dumps, [*records, {"subject_id": "absent", "responses": {}}]))
    expected = pd.concat([clean, pd.DataFrame({"id": ["absent"]})])
    assert_holds(load(save(text, "data.jsonlines")), expected)
    assert "Line 302" in refusal(save(text + '\n{"subject_id": 1}', "data.jsonl"))
    twice = '\n{"subject_id": "x", "responses": {"q1": 0, "q1": 1}}'
    assert "x and q1" in refusal(save(text + twice, "data.jsonl"))


def test_a_zip_archive_is_read_as_the_file_in_it(clean, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jsonl", clean.to_json(orient="records", lines=True))
    assert_holds(load(path), clean)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", clean.to_csv(index=False))
        archive.infolist()[0].flag_bits |= 1  # encrypted
    assert "needs a password" in refusal(path)


def test_workbooks(clean, tmp_path):
    path = tmp_path / "DATA.XLSX"
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Scores")
    for row in [[], ["Spring test"], [], list(clean.columns), *clean.to_numpy().tolist()]:
        sheet.append([None, *row])
    sheet["C5"] = bool(sheet["C5"].value)
    book.save(path)
    assert_holds(load(path), clean)
    book.copy_worksheet(sheet)["D6"] = "#DIV/0!"
    book.save(path)
    assert "--sheet" in refusal(path)
    assert_holds(load(path, sheet="scores"), clean)
    assert "Row 6, column q2 holds '#DIV/0!'" in refusal(path, sheet="Scores Copy")
    sheet["XFD1000000"] = 1
    book.save(path)
    assert "The limit is 50,000,000 cells" in refusal(path)


def test_spss(clean, tmp_path):
    path, coded = tmp_path / "data.sav", clean.astype({"q2": float})
    coded.loc[:4, "q2"] = [9, 9, 8, 8, np.nan]
    pyreadstat.write_sav(coded, path, missing_ranges={"q2": [{"lo": 8, "hi": 9}]})
    assert_holds(load(path), coded.replace({8: np.nan, 9: np.nan}))
    assert_holds(load(path, wrong="8,blank"), coded.fillna(0).replace({8: 0, 9: np.nan}))


def test_encodings(clean, save):
    clean.loc[200, "id"] = "Zoë"
    for encoding in ("cp1252", "utf-16"):
        path = save(clean.to_csv(index=False).encode(encoding))
        assert "--encoding" in refusal(path)
        assert_holds(load(path, encoding=encoding), clean)
    assert "no text encoding" in refusal(path, encoding="klingon")


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("0301,1,0", "Row 302, which starts with '0301', has 3 cells"),
        (
            "0301,1,1,1,1,1,1,1,1,1\n0302,1,1,1,1,1,1,1\n",
            "Row 302, which starts with '0301', has 10",
        ),
        ('0301,1,1,1,1,1,1,1,"1\n0302,1,1,1,1,1,1,1,1\n', "Cannot read row 302"),
        ("Total,214,193,185,166,143,117,99,77\n", "--drop-rows Total"),
        (",1,1,1,1,1,1,1,1\n", "Row 302 has no id"),
    ],
)
def test_damaged_rows_are_named(clean, save, ending, message):
    assert message in refusal(save(clean.to_csv(index=False) + ending))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.sav", "a.jsonl"])
@pytest.mark.parametrize("content", [b"", b"\n,\n", b"id,q1\n", b"\0" * 99, bytes(range(256))])
def test_files_that_hold_no_data(save, name, content):
    assert refusal(save(content, name)).startswith(name)


def test_faults_of_names_and_pairs(clean, save, tmp_path):
    assert "There is no file" in refusal(tmp_path / "absent.csv")
    assert "More than one column is named q1" in refusal(save(clean.rename(columns={"q2": "q1"})))
    assert "null character" in refusal(clean.rename(columns={"q2": "q\0"}))
    assert "null character" in refusal(save(clean.assign(id=clean["id"] + "\0x")))
    long = clean.melt("id", var_name="item", value_name="resp")
    assert "0003 and q1 in rows 4, 2402" in refusal(save(pd.concat([long, long[2:3]])))
    assert "--long" in refusal(save(long.assign(score=1)))
    assert_holds(load(save(long.assign(score=1)), long="id,item,resp"), clean)
    assert_holds(load(save(long), drop="q8"), clean.iloc[:, :-1])


@pytest.mark.parametrize("what", ["persons", "items", "responses", "bytes in a file"])
@pytest.mark.parametrize("shape", [pd.DataFrame, as_long], ids=["wide", "long"])
def test_limits(clean, save, monkeypatch, what, shape):
    monkeypatch.setitem(limits.LIMITS, what, 5)
    assert f"The limit is 5 {what}" in refusal(save(shape(clean)))


def test_sparse_data_stay_sparse():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(20_000), 5)
    item = (person + np.tile(np.arange(5), 20_000)) % 10_000
    right = rng.normal(size=20_000)[person] > rng.normal(size=len(item))
    tracemalloc.start()
    dataset = load(pd.DataFrame({"id": person, "item": item, "resp": right}))
    dataset.item_table()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert dataset.all_responses.n_responses == 100_000
    assert peak < 20_000 * 10_000 / 5


def test_a_row_of_measures_is_not_taken_for_names(clean, save):
    items = clean.set_index("id").rename_axis(None)
    measures = items + np.random.default_rng(0).uniform(0, 0.9, items.shape)
    assert_holds(load(save(measures.to_csv()), cut=1), clean)
    assert_holds(load(save(measures.to_csv(header=False, index=False)), cut=1), items)
    numbered = items.set_axis([str(number) for number in range(101, 109)], axis=1)
    assert_holds(load(save(numbered)), numbered)
