from playwright.sync_api import expect


def test_a_double_click_or_a_stray_enter_records_only_the_decision_meant(api, visit):
    page = visit(api)
    for button, recorded in (("Sign off", "sign-off"), ("Withdraw sign-off", "withdrew sign-off")):
        page.goto("/experiment?id=E1.2&tab=decisions")
        page.get_by_label("Note").fill("Looks fine")
        page.get_by_label("Your name").fill("Grace")
        page.get_by_label("Your name").press("Enter")
        page.get_by_role("button", name=button, exact=True).dblclick()
        expect(page.get_by_role("status")).to_have_text(f"Recorded, by Grace: {recorded}.")

    kinds = [each["kind"] for each in api.get("/v1/decisions").json()["decisions"]]
    assert kinds == ["sign-off", "withdraw-sign-off"]
