import pytest
from playwright.sync_api import expect

from memoire import example
from memoire.words import say
from tests.browser import App, Tab, chromium

PAYMENT = "PAY-58K2Q7"


@pytest.fixture(scope="module")
def served():
    with App() as app, chromium() as browser:
        yield browser, app.url


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_window_loses_the_id_that_the_last_call_needs_and_prune_keeps_it(served, language):
    def word(key, **details):
        return say(key, language, **details)

    with Tab(*served, locale=language) as tab:
        strategies = tab.sidebar.get_by_test_id("stRadio").first
        expect(strategies).not_to_contain_text(word("strategy_prune"))
        tab.click(example("agent", language).title, tab.main)
        call, result = (
            tab.messages.filter(has_text=word("tool_call", name="refund")),
            tab.messages.nth(2),
        )
        expect(call).to_contain_text(f"{word('reference_lost')} {PAYMENT}")
        expect(result).not_to_contain_text(PAYMENT)
        result.locator("summary").click()
        expect(result).to_contain_text(f'"payment_id": "{PAYMENT}"')

        tab.choose(word("strategy_prune"))
        expect(call).to_contain_text(f"{word('reference_sent')} {PAYMENT}")
        expect(result).to_contain_text(word("sent_instead"))
        expect(result).to_contain_text(f"payment_id: {PAYMENT}")

        tab.choose(word("strategy_window"))
        tab.page.locator("a[href$='/compare']").first.click()
        rows = tab.main.locator(".table.figures").first.locator("tbody tr")
        expect(rows).to_have_count(5)
        expect(rows.filter(has_text=word("strategy_window"))).to_contain_text("(1)")
        expect(rows.filter(has_text=word("strategy_prune"))).to_contain_text("(0)")
        expect(tab.main).to_contain_text(PAYMENT)
