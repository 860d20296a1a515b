from playwright.sync_api import expect

from facegate.operations.auth import administrators, tokens
from facegate.operations.roles import Role
from tests.support.browser import press, shows
from tests.support.web import PASSWORD

WAIT = 60_000


def test_a_token_is_made_a_role_changed_and_a_viewer_only_looks(office, page, inspect):
    roster = office.roster
    page.goto(f"{office.url}/settings/tokens")
    page.get_by_label("Its name").fill("Rota")
    page.get_by_label("Role").select_option("reception")
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Make a token")
    expect(page.locator("#tokens")).to_contain_text("rota", timeout=WAIT)
    assert tokens.find(roster, page.locator("#secret code").inner_text()).role == Role.RECEPTION
    inspect("tokens")

    administrators.set_password(roster, "sam", PASSWORD, Role.MANAGER, actor="test")
    page.goto(f"{office.url}/settings/administrators")
    page.get_by_text("Change the role of sam").click()
    page.get_by_label("New role").select_option("owner")
    page.locator("details").get_by_label("Your password").fill(PASSWORD)
    inspect("roles")
    press(page, "Change role")
    shows(page, "The role of sam is now owner")

    office.cli.ok("console", "role", "admin", "viewer")
    ann = roster.add({"name": "Ann", "cards": ["7"], "groups": ["lab"]}, actor="test")
    page.goto(f"{office.url}/people/{ann.id}")
    expect(page.locator("main button")).to_have_count(0)
    inspect("person-as-viewer")
