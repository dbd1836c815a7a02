import pytest

from runatlas.errors import RunatlasError
from runatlas.formats.yaml_file import read_document


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="a.yml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(tmp_path / name)

    return write_and_read


def test_words_that_yaml_would_retype_stay_as_typed(read):
    assert read("[007, 1.10, 1e3, 0x1F, 1:30, no, on, 2026-01-02, '7', !!str 8]") == [
        *("007", "1.10", "1e3", "0x1F", "1:30", "no", "on", "2026-01-02", "7", "8")
    ]
    assert read("{7: 7, no: 1.5, a: true, b: ~, c: -3}") == {"7": 7, "no": 1.5, "a": True, "b": None, "c": -3}
    assert read('{"a": [1.10, 7, null]}', "a.json") == {"a": ["1.10", 7, None]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("name", ["a.yml", "a.JSON"])
def test_marks_and_windows_line_ends_are_read(read, encoding, name):
    assert read('{\r\n "a": "é"\r\n}\r\n'.encode(encoding), name) == {"a": "é"}


def test_aliases_and_merges_are_expanded(read):
    assert read("---\na: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\n---\n") == {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}}


_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "a.yml", 'a.yml, line 3: the key "a" is given twice'),
        ('[\n{"a": 1, "a": 2}]', "a.json", 'a.json, line 2: the key "a" is given twice'),
        ("a: 1\n\tb: 2\n", "a.yml", "a.yml, line 2: not valid YAML"),
        ("a:\n\t- b\n", "a.yml", "Indent with spaces, not tabs."),
        ("```yaml\na: 1\n```\n", "a.yml", "Remove the ``` lines of the Markdown fence."),
        ("a:\xa01\nb: 2\n", "a.yml", "Replace the no-break space"),
        ("a: \x01", "a.yml", "a.yml, line 1: not valid YAML"),
        ('{\n"a": 1,\n]', "a.json", "a.json, line 3: not valid JSON"),
        ("a: 1\n---\nb: 2\n", "a.yml", "a.yml, line 2: a second YAML document"),
        ("a: &a [*a]", "a.yml", "a.yml, line 1: the alias *a names no anchor"),
        ("a: !custom b", "a.yml", "a.yml, line 1: the tag !custom is not supported"),
        ("[a]: b", "a.yml", "a.yml, line 1: a key must be plain text"),
        ("<<: 3", "a.yml", "a.yml, line 1: only mappings can be merged"),
        (b"a: b\nc: \xe9\n", "a.yml", "a.yml, line 2: this is not UTF-8 text"),
        ("a: é\nb: c\0", "a.yml", "a.yml, line 2: not valid YAML (unacceptable character #x0000"),
        ('["}\\"{",\n{"b":\n{},\n"b": 2}]', "a.json", 'a.json, line 2: the key "b" is given twice'),
        (_BOMB, "a.yml", "a.yml, line 8: with its aliases expanded, the file is over the limit"),
        ("[" * 100 + "]" * 100, "a.yml", "a.yml, line 1: the values are nested too deeply"),
        ("[" * 100_000, "a.json", "a.json, line 1: the values are nested too deeply"),
        ("#" * (2**20 + 1), "a.yml", "a.yml: the file is over the limit of 1 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_one_line_with_the_file_and_the_place(read, content, name, message):
    with pytest.raises(RunatlasError) as raised:
        read(content, name)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(RunatlasError, match=r"gone\.yml: cannot be read"):
        read_document(tmp_path / "gone.yml")
    with pytest.raises(RunatlasError, match="this is not a file"):
        read_document(tmp_path)
