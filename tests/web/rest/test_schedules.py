def test_a_schedule_is_added_changed_and_removed(console, api):
    office = {"name": "Day/night", "hours": "mon-fri 8:00-18:00", "holidays": ["2030-12-25"]}
    first, path = api("POST", "/schedules", office, 201), "/schedules/day%2Fnight"
    assert api("GET", "/schedules") == {"schedules": [first]}
    assert first["hours"] == "Mon-Fri 08:00-18:00"
    api("POST", "/schedules", office, 422)
    assert "Mon-Fri" in api("PUT", path, {"hours": "often"}, 422, etag=first["etag"])["remedy"]

    second = api("PUT", path, {"hours": "Sat 10:00-12:00"}, etag=first["etag"])
    assert (second["name"], second["holidays"]) == ("Day/night", ["2030-12-25"])
    api("PUT", path, {"hours": "daily 00:00-24:00"}, 412, etag=first["etag"])
    api("DELETE", path, status=412, etag=first["etag"])
    api("DELETE", path, status=204, etag=second["etag"])
    api("PUT", path, {"hours": "daily 00:00-24:00"}, 404, etag=second["etag"])
