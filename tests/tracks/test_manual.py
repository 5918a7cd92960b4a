from tests.manual import DOCS, follow


def test_the_example_of_a_tables_options(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "tracks" in follow("files.md", "Tables", cli)


def test_the_worked_example_prints_what_the_page_shows(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = follow("tracks.md", "A worked example", cli)["found"]
    assert repr(found) in (DOCS / "tracks.md").read_text(encoding="utf-8")
