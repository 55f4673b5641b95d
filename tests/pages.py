"""The app without a browser: Streamlit's own test driver."""

from streamlit.testing.v1 import AppTest

from tests.outside import ROOT


def opened(page=None, **address):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    app.query_params.update(address)
    if page:
        app.switch_page(f"pages/{page}.py")
    return ran(app)


def ran(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception
    return app


def press(app, label):
    return ran([button for button in app.button if label in button.label][-1].click())


def say(app, text):
    return ran(app.chat_input[0].set_value(text))


def settled(app):
    chat = app.session_state["visit"].chat
    assert chat.current is None or chat.current.stored.job.done.wait(30)
    return ran(app)


def words(app):
    kinds = "markdown caption text info warning error success header subheader".split()
    found = "\n".join(element.value for kind in kinds for element in getattr(app, kind))
    return found.replace("\\", "").replace("\u00a0", " ")


def compared(app, source="chat"):
    """Compare, on this conversation. It would open on the long example if the chat is short."""
    app.session_state["visit"].comparison.source = source
    return ran(app.switch_page("pages/compare.py"))
