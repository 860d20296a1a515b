from facegate.daemon.recognition.doubts import DoubtHistory


def test_a_recording_passes_under_one_time_in_ten_however_often_it_is_tried():
    history, chance = DoubtHistory(5), 0
    for now in range(1000):
        chance += 2.0 ** -history.turns("alice", now)
        history.add("alice", now, guesses=1)
    assert chance < 0.1
    assert (history.turns("bob", 1000), history.turns("alice", 1000 + 3600)) == (4, 4)


def test_repeated_doubt_makes_turns_compulsory_until_the_person_is_accepted():
    history = DoubtHistory(2)
    history.add("alice", 0, doubts=1)
    assert not history.must_turn("alice", 1)
    history.add("alice", 1, doubts=1)
    assert history.must_turn("alice", 2)
    history.clear("alice")
    assert not history.must_turn("alice", 3)
