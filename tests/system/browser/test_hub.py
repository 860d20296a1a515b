"""The console of a hub."""

from tests.support.browser import press, shows, visit
from tests.support.command import Facegate


def test_a_hub_shows_its_doors(office, page, inspect, tmp_path):
    for name in ("Workshop", "Loading bay"):
        code = Facegate(tmp_path / name).ok("fleet", "join").out.strip()
        office.cli.ok("fleet", "pair", name, code, "--groups", "staff")
    for name in ("Ada Sample", "Ben Example"):
        office.cli.ok("people", "add", name, "--groups", "staff")
    office.roster.remove(office.roster.named("Ada Sample").id, actor="test")
    page.reload()
    shows(page, "1 removal pending at Loading bay and Workshop")
    shows(page, "own service is stopped")
    inspect("hub")
    visit(page, "Workshop")
    inspect("hub-door")
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    page.get_by_role("textbox", name="Group").fill("staf")
    page.get_by_label("Hours").first.select_option("Any time")
    press(page, "Add group")
    shows(page, "Admits staf, staff")
    assert 'did you mean "staff"' in questions[0]

    visit(page, "People")
    visit(page, "Ben Example")
    press(page, "Suspend")
    shows(page, "Suspension recorded")
    shows(page, "Loading bay and Workshop have yet to hear")
    inspect("hub-person")
