def test_a_group_is_given_a_door_and_hours(console, api):
    console.roster.site.set_grants({"staff": None})
    api("POST", "/schedules", {"name": "Office", "hours": "daily 8:00-18:00"}, 201)
    path, unused = "/groups/Day%2Fshift/doors/local", api("GET", "/groups/day%2Fshift")
    assert unused["doors"] == []
    group = api("PUT", path, {"schedule": "office"}, etag=unused["etag"])
    assert [(door["door_id"], door["schedule"]) for door in group["doors"]] == [("local", "Office")]
    assert api("GET", "/groups")["groups"][0] == group
    assert api("GET", "/doors/local")["groups"] == ["day/shift", "staff"]
    api("PUT", path, {"schedule": None}, 412, etag=unused["etag"])
    assert api("DELETE", path)["doors"] == []
    api("DELETE", "/groups/staff/doors/elsewhere", status=404)


def test_every_door_is_shown_taken_and_given(api):
    assert not api("POST", "/people", {"name": "Cy", "groups": ["staff"]}, 201)["every_door"]
    ann = api("POST", "/people", {"name": "Ann"}, 201)
    assert ann["every_door"]
    for wanted in False, True:
        ann = api("PATCH", f"/people/{ann['id']}", {"every_door": wanted}, etag=ann["etag"])
        assert ann["every_door"] is wanted
