"""A trainer follows each guide's tables from top to bottom, in one tab."""

import re

import pytest

from memoire.words import number, say
from memoire.workshop import LESSONS
from memoire.workshop.your_own import downloads
from tests.browser import App, Tab, expect
from tests.outside import ROOT

GUIDES = {"en": "trainer.md", "fr": "trainer.fr.md"}


class Trainer:
    def __init__(self, tab, language):
        self.tab, self.language = tab, language

    def word(self, key, **details):
        return say(key, self.language, **details)

    def follow(self, row):
        """Go where the row says, and take the step of that name."""
        _, where, self.do, self.promise = (cell.strip() for cell in row.strip("|").split("|"))
        if lesson := re.fullmatch(r"(.+) \(`(.+)`\)", where):
            if "/workshop" not in self.tab.page.url:
                self.go("page_workshop")
            self.tab.choose(lesson[1])
            self.tab.click(self.word("run_experiment"))
            step = lesson[2].replace("-", "_")
        else:
            (step,) = (name for name in ("chat", "compare") if self.word(f"page_{name}") in where)
            self.go(f"page_{step}")
        getattr(self, step)()

    def go(self, page):
        self.tab.page.get_by_role("link", name=self.word(page)).first.click()
        self.tab.settle()

    def click(self, key):
        assert f"**{' '.join(self.word(key).split())}**" in self.do
        self.tab.click(self.word(key))

    def set(self, knob, option):
        label = number(option, self.language) if isinstance(option, int) else option
        assert " ".join(label.split()) in self.do or option == self.word("option_no")
        group = self.tab.main.get_by_role("radiogroup", name=self.word(f"knob_{knob}"))
        group.get_by_text(label, exact=True).click()
        self.tab.settle()

    def sees(self, key, **details):
        expect(self.tab.main).to_contain_text(self.word(key, **details))

    def finds(self, *outcomes):
        words = "|".join(re.escape(self.word(outcome)) for outcome in outcomes)
        expect(self.tab.main.get_by_test_id("stAlert").first).to_contain_text(re.compile(words))

    def figures(self):
        return [int(each) for each in re.findall(r"\b\d+\b", self.promise)]

    def chat(self):
        self.tab.main.get_by_text(self.word("side_by_side"), exact=True).click()
        self.tab.settle()
        self.click("demo_start")
        full, window, summary = (
            self.tab.page.locator(f".st-key-said_{name}_7")
            for name in ("full", "window", "summary")
        )
        expect(full).to_contain_text("Alice")
        expect(summary).to_contain_text("Alice")
        expect(window).to_contain_text(self.word("reader_not_found"))

    def no_memory(self):
        self.finds("predict_forgets")
        self.set("sent", 2)
        self.finds("predict_knows")

    def queue(self):
        expect(self.tab.main.locator(".chip.dropped")).to_have_text([self.word("predict_line_0")])
        self.set("steps", 6)
        self.click("open_in_chat")
        self.sees("reads_from_here")

    def saturation(self):
        first, last = self.figures()
        finding = self.tab.main.get_by_test_id("stAlert").first.inner_text()
        assert first <= int(re.search(r"uestion (\d+) ", finding)[1]) <= last
        self.set("strategy", self.word("strategy_window"))
        self.finds("predict_never")

    def retrieval(self):
        self.finds("predict_rewritten")
        self.set("k", 0)
        self.finds("predict_neither")

    def compare(self):
        expect(self.tab.main.get_by_role("rowheader").last).to_be_in_viewport()
        self.click("ask_all")
        answers = self.tab.main.get_by_test_id("stColumn").filter(has_text=self.word("see_request"))
        window, recall = (
            answers.filter(has=self.tab.page.get_by_text(self.word(name), exact=True))
            for name in ("strategy_window", "strategy_recall")
        )
        expect(window).to_contain_text(self.word("reader_not_found"))
        expect(recall).to_contain_text(self.word("reader_quote", quote="")[:15])
        expect(window.get_by_text(self.word("reader_not_found"))).to_be_in_viewport()

    def tokens(self):
        self.finds("predict_by_count")
        self.set("k", 2)
        self.finds("predict_by_size")

    def summary(self):
        self.finds("predict_most_facts", "predict_few_facts")
        self.set("max_tokens", 2000)
        self.finds("predict_all_facts")

    def choosing(self):
        winner = "strategy_summary" if self.language == "en" else "strategy_recall"
        assert self.promise.startswith(self.word(winner))
        self.finds(winner)
        self.set("turns", 2)
        self.finds("strategy_full")

    def stores(self):
        self.finds("predict_sqlite")
        self.set("who", "employe-43")
        self.set("restart", self.word("option_no"))
        self.finds("predict_both")
        expect(self.tab.messages.filter(has_text="Karim")).to_have_count(2)

    def agents(self):
        self.finds("predict_prune_only")
        expect(self.tab.main).to_contain_text(re.search(r"PAY-\w+", self.promise)[0])
        self.set("max_tokens", 1600)
        self.finds("predict_both")

    def your_own(self):
        starter, total, best, _ = self.figures()
        rows = self.tab.main.get_by_role("row")
        expect(rows.filter(has_text="Mine")).to_contain_text(f"{starter} / {total}")
        expect(rows.nth(1)).to_contain_text(f"{self.word('strategy_recall')}{best} / {total}")
        for file, data in downloads(self.language).items():
            assert f"`{file}`" in self.do
            expect(self.tab.main.get_by_role("button", name=file)).to_be_in_viewport()
            assert self.tab.download(file) == data


@pytest.mark.parametrize("language", GUIDES)
def test_the_room_sees_what_the_guide_promises(browser, language):
    guide = (ROOT / "docs" / GUIDES[language]).read_text(encoding="utf-8")
    rows = re.findall(r"^\| \d.*", guide, re.M)
    assert set(re.findall(r"\(`(.+?)`\) \|", guide)) == set(LESSONS)
    link = re.search(r"`(/\S*lang=\w+)`", guide)[1]
    with App() as app, Tab(browser, app.url + link, width=1280, height=720) as tab:
        trainer = Trainer(tab, language)
        for row in rows:
            trainer.follow(row)
