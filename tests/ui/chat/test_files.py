import pytest

from tests.browser import App, Tab, expect
from tests.cli.test_command import printed
from tests.outside import shared

ODD = "dossier;qui parle;blabla\n1;Zorg;Bonjour, ça va ?\n1;Blip;Très bien\n"


@pytest.fixture(scope="module")
def url():
    with App() as app:
        yield app.url


def test_unknown_columns_and_roles_are_mapped_on_the_page(browser, url, tmp_path):
    (tmp_path / "odd.csv").write_bytes(ODD.encode("cp1252"))
    with Tab(browser, url) as tab:
        tab.say("Keep me.")
        tab.unfold("Examples and files")
        tab.upload(tmp_path / "odd.csv")
        expect(tab.messages.first).to_contain_text("Keep me.")
        tab.select("Role", "qui parle")
        tab.select("Text", "blabla")
        tab.click("Read it this way")
        tab.select("Zorg", "The user")
        tab.select("Blip", "The assistant")
        tab.click("Read it this way")
        expect(tab.messages.first).to_contain_text("Bonjour, ça va ?")
        tab.select("Export as", "CSV")
        assert "Très bien" in tab.download("Download").decode("utf-8-sig")


def test_they_are_mapped_on_the_command(capsys, tmp_path):
    (tmp_path / "odd.csv").write_bytes(ODD.encode("cp1252"))
    columns = ["--column", "role=qui parle", "--column", "content=blabla"]
    roles = ["--role", "Zorg=user", "--role", "Blip=assistant"]
    assert printed(capsys, "compare", tmp_path / "odd.csv", *columns, *roles)["messages"] == 2


def test_pasted_text_opens_in_the_chat(browser, url):
    with Tab(browser, url, locale="fr-FR") as tab:
        tab.unfold("Exemples et fichiers")
        tab.unfold("Coller")
        text = "Utilisateur : Je m'appelle Zoé.\nAssistant : Enchanté !"
        tab.page.get_by_role("textbox", name="Chaque message").fill(text)
        tab.click("Lire ce texte")
        expect(tab.messages).to_have_count(2)


def test_one_of_several_is_picked_or_all_are_compared(browser, url):
    with Tab(browser, url) as tab:
        tab.unfold("Examples and files")
        tab.upload(shared("data/exports/sharegpt-identity.json"))
        tab.select("Chat in one of the 10", "1. ")
        expect(tab.messages).to_have_count(4)
        tab.click("Compare them all")
        expect(tab.main).to_contain_text("Cost per 1,000")
