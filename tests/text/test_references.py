import json

import pytest

from memoire.text.references import mentions, references, searchable


@pytest.mark.parametrize(
    "value",
    """ZX-4471 mia_li_3668 AQLBTL 4BMN53 48213 1,250.50 2024-05-20 20/05/2024 a.b+c@mail.example.org
    src/app/fields.py /var/log/syslog setup.py C:\\new\\table.csv https://example.org/a?b=1
    10.0.0.12 123e4567-e89b-12d3-a456-426614174000 cus_NffrFeUfNVhibx données/été.csv""".split(),
)
@pytest.mark.parametrize("form", ["It is {}.", "ERROR [{}] failed", "open('{}')", "订单{}已发"])
def test_a_reference_is_found_in_prose_logs_code_and_json(value, form):
    text = form.format(value)
    for written in (text, json.dumps({"note": f"first\n{text}"})):
        assert references(written) == [value]
        assert mentions(searchable(written), value)


def test_what_can_be_guessed_is_no_reference():
    text = "SELECT 2 bags and/or 100 seats, e.g. on the 3rd at 10am, in utf-8: self.total one_way"
    assert references(text) == []


def test_a_reference_is_mentioned_only_whole():
    assert not mentions("order 48213", "4821")
    assert not mentions("xhat136", "HAT136")
    assert mentions(searchable("2024-05-20T10:00"), "2024-05-20")
