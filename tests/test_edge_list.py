import pytest

from obn_dist.documents import read_edge_list
from obn_dist.errors import InputError


def test_columns_are_found_by_name_and_names_stay_text(tmp_path):
    path = tmp_path / "graph.csv"
    path.write_text('n, To,FROM\n1,NA,01\n\n2,"a,b", größe\n3,NA,01\n', encoding="utf-8-sig")
    assert read_edge_list(path) == (("01", "NA"), ("größe", "a,b"))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "header"), (b"a,b\n", "header"), (b"from,to\na,b\nc\n", "Line 3"), (b"\xff\xfe", "UTF-8")],
)
def test_a_faulty_list_is_explained(tmp_path, content, message):
    (tmp_path / "graph.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_edge_list(tmp_path / "graph.csv")


def test_a_missing_file_is_explained(tmp_path):
    with pytest.raises(InputError, match="Check the path"):
        read_edge_list(tmp_path / "graph.csv")
