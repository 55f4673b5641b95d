from tests.browser import App, Tab, expect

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
