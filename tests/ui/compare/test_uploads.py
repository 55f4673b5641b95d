import json

from memoire.formats import native
from tests.browser import App, Tab, expect
from tests.lab.test_html import TOOLS, Page, booking

FILES = {
    "one.txt": "[User] My name is Zoé.\n[Assistant] Hello.",
    "two.csv": "role,text\nuser,Where?\n,Ticket closed\nbot,In Lyon.",
    "odd.csv": "role,text\nZorg,Hi\nBlip,Hello",
    "other.csv": "role,text\nN1,Hi there\nN2,Welcome",
    "page.html": "<html><body>User: Hi</body></html>",
}


def test_each_failure_stays_in_view_with_its_own_mapping_which_can_be_undone(browser, tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    with App() as app, Tab(browser, f"{app.url}/compare") as tab:
        tab.unfold("Load files")
        tab.upload([tmp_path / name for name in FILES])
        expect(tab.main).to_contain_text("2 conversations")
        expect(tab.main).to_contain_text("in part: odd.csv, other.csv, page.html.")
        expect(tab.sidebar.get_by_text("page.html is written in HTML")).to_be_visible()
        expect(tab.sidebar.get_by_role("button", name="Read it this way")).to_have_count(2)
        tab.select("N1", "The user")
        tab.select("N2", "The assistant")
        tab.click("Read it this way")
        expect(tab.main).to_contain_text("3 conversations")
        expect(tab.main).to_contain_text("in part: odd.csv, page.html.")

        tab.click("Undo my choices for other.csv")
        expect(tab.main).to_contain_text("2 conversations")
        tab.click("Dismiss the notice on page.html")
        expect(tab.main).to_contain_text("in part: odd.csv, other.csv.")


def test_an_agent_is_billed_with_its_schemas_and_its_report_is_downloaded(browser, tmp_path):
    files = [tmp_path / f"{title}.json" for title in ("Lyon", "Nice")]
    for file in files:
        file.write_bytes(native.write(booking(file.stem)))
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    (tmp_path / "broken.json").write_text("[{")
    with App() as app, Tab(browser, f"{app.url}/compare?max_tokens=300") as tab:
        tab.unfold("Load files")
        tab.upload(files)
        missing = tab.main.get_by_test_id("stAlert").filter(has_text="schemas")
        expect(missing).to_be_visible()
        expect(tab.main.locator("thead")).to_contain_text("Conversations harmed")

        tab.unfold("Tool schemas")
        for name, said in (("tools.json", "1 tool from"), ("broken.json", "broken.json")):
            tab.sidebar.locator(".st-key-tool_schemas input").set_input_files(tmp_path / name)
            expect(tab.sidebar.locator(".st-key-tool_schemas")).to_contain_text(said)
            tab.settle()
            expect(missing).to_have_count(0)

        expect(tab.main).to_contain_text("cancel, message 44, lacks ZX-44718")
        tab.select("Under which setting", "Full")
        expect(tab.main).not_to_contain_text("lacks ZX-44718")
        tab.select("Under which setting", "Window · 300 tokens")
        report = Page(tab.download("Report to pass on").decode())
        assert "The worst conversations under Window · 300 tokens" in report.text
