"""A scanned PDF is refused, and the scanned pages of another are named."""

import pytest

from memoire import Documents, MemoireError
from tests.browser import App, Tab, expect
from tests.pdfs import LOGO, SCAN, pdf_of

TEXT = "Visitors leave their dogs outside, by the east door."
MIXED = pdf_of(TEXT, ("", SCAN), "", ("Page 4", SCAN))


@pytest.mark.parametrize(
    "texts",
    [
        [""],
        ["", ""],
        ["1", "2"],
        ["Scanned with PocketScan"] * 2,
        ["Page 1 of 3", "", "Page 3 of 3"],
    ],
)
def test_a_scan_is_refused_even_with_a_stamp(texts):
    with pytest.raises(MemoireError, match=r"scan\.pdf") as refusal:
        Documents.from_data([("scan.pdf", pdf_of(*((text, SCAN) for text in texts)))])
    assert refusal.value.code == "document_scanned"


def test_scanned_pages_are_named_and_the_rest_is_read(tmp_path):
    (tmp_path / "mixed.pdf").write_bytes(MIXED)
    with pytest.warns(UserWarning, match=r"2 pages of .*mixed\.pdf .*\(2, 4\)"):
        documents = Documents.read(tmp_path / "mixed.pdf")
    assert [problem.code for problem in documents.problems] == ["document_pictures"]
    assert TEXT in documents.search("dogs")[0].text


@pytest.mark.parametrize("page", [("Dogs wait outside.", LOGO), (TEXT, SCAN)])
def test_a_logo_or_a_recognized_scan_is_no_problem(page):
    documents = Documents.from_data([("a.pdf", pdf_of(page))])
    assert documents.search("dogs")
    assert not documents.problems


def test_the_captions_of_pictures_are_read():
    slides = pdf_of(("Dogs wait outside.", SCAN), ("Doors open at 9.", SCAN))
    assert Documents.from_data([("a.pdf", slides)]).search("dogs")


def test_the_page_names_the_scanned_pages(browser, tmp_path):
    (tmp_path / "mixed.pdf").write_bytes(MIXED)
    with App() as app, Tab(browser, f"{app.url}?lang=fr") as tab:
        tab.unfold("Documents")
        tab.upload(tmp_path / "mixed.pdf")
        expect(tab.sidebar.get_by_role("alert")).to_contain_text("2 pages de mixed.pdf")
        expect(tab.say("Where do visitors leave their dogs?")).to_contain_text("east door")
