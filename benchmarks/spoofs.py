"""The spoof check, as whole attempts through the simulator, with the right card.

python -m benchmarks.spoofs [PART...]

The parts are webcams, prints, screens, live, alone, turns, paper, recordings, frozen and cost.
It needs FACEGATE_DATA and the spoof network's weights. docs/research/spoofs.md gives the method.
"""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import cache, partial
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks.databases import DATA, default_bundle
from benchmarks.footage import lengthened
from facegate import FaceError, Verifier, read_image
from facegate.access.rules import Mode, Rules
from facegate.daemon.config import DoorConfig
from facegate.daemon.recognition.recogniser import Recogniser
from facegate.hardware.recording import play
from facegate.simulation.runner import FPS
from facegate.simulation.scenario import ScenarioStep
from facegate.vision import liveness
from facegate.vision.doorway import DoorwayMemory, Scene
from facegate.vision.frozen import ReplayDetector
from tests.support.spoofs import LIGHTS, PAPERS, lit, on_paper, shaken
from tests.support.state import new_roster
from tests.support.visits import (
    TURNS_ALONE,
    attempts,
    enrol,
    events_of,
    in_every_order,
    room_of,
    route,
    staged,
    sweep_of,
    turning,
)

FRAMES = 6


class Site:
    """A roster that gains a cardholder for each set of frames that it is asked to enrol."""

    def __init__(self, roster, verifier):
        self.roster, self.verifier, self._cards = roster, verifier, map(str, count(1))
        self.run = partial(attempts, roster)

    def card(self, frames):
        enrol(self.roster, self.verifier, card := next(self._cards), frames)
        return card

    @cache  # noqa: B019
    def card_for(self, *paths):
        try:
            return self.card(map(read_image, paths))
        except FaceError:
            return None

    def nuaa(self, pattern):
        """Runs of six live frames. The person is enrolled from three others of the sitting."""
        for sitting in sorted(DATA.glob(f"nuaa/live/*/{pattern}")):
            paths = sorted(sitting.iterdir())
            card = self.card_for(paths.pop(), paths.pop(len(paths) // 2), paths.pop(0))
            for start in range(0, len(paths) - FRAMES + 1, 3) if card else ():
                yield card, paths[start : start + FRAMES]

    def muct(self):
        """Four cameras' photos under one lighting. The person is enrolled under another."""
        for person in sorted(DATA.glob("muct/*")):
            lightings = defaultdict(list)
            for path in sorted(person.iterdir()):
                lightings[path.name[4]].append(path)
            enrolled, *others = lightings.values()
            if card := self.card_for(*enrolled):
                yield from ((card, paths) for paths in others)

    @property
    @cache  # noqa: B019
    def doorway(self):
        """The room of NUAA's third sitting, which has a fixed camera, without its people."""
        paths = sorted(DATA.glob("nuaa/live/*/*_03/*"))[::12]
        return room_of(self.verifier, [read_image(path) for path in paths])

    def in_light(self, visits, light, *, doorway=False):
        filmed = [(card, (lit(read_image(p), light) for p in paths)) for card, paths in visits]
        return self.run(filmed, lit(self.doorway, light) if doorway else None)


def show(title, outcomes):
    total = len(outcomes)
    opened = sum(each.result == "granted" and not each.turns for each in outcomes)
    asked = [each for each in outcomes if each.turns]
    denied = Counter(e.result for e in outcomes if e.result != "granted" and not e.turns)
    passed = sum(each.result == "granted" for each in asked)
    reasons = ", ".join(f"{n} {reason}" for reason, n in denied.most_common())
    print(
        f"{title:34}{total:5}  at once {opened / total:6.1%}  asked {len(asked) / total:6.1%} "
        f"({passed} passed)  denied {denied.total() / total:6.1%}  {reasons}",
        flush=True,
    )


def webcams(site):
    """Real screens and prints, and live people. A picture's own frames are what is enrolled."""
    totals = defaultdict(list)
    for camera in sorted(DATA.glob("webcams/*")):
        doorway = read_image(camera / "doorway.jpg")
        owner = site.card_for(*sorted(camera.glob("live/*/*"))[::5])
        for kind in "attack", "live":
            runs = [sorted(run.iterdir()) for run in sorted(camera.glob(f"{kind}/*"))]
            cards = [owner if kind == "live" else site.card_for(*paths) for paths in runs]
            for known in "known", "unknown":
                visits = [(c, map(read_image, p)) for c, p in zip(cards, runs, strict=True) if c]
                outcomes = site.run(visits, doorway if known == "known" else None)
                show(f"{camera.name}, {kind}, doorway {known}", outcomes)
                totals[f"All, {kind}, doorway {known}"] += outcomes
    for title, outcomes in totals.items():
        show(title, outcomes)


def prints(site):
    """Each at a doorway made from its own frames, as if it were cut out."""
    outcomes = defaultdict(list)
    for run in sorted(DATA.glob("nuaa/print/*/*")):
        card = site.card_for(*sorted(DATA.glob(f"nuaa/live/{run.parent.name}/*/*"))[::6])
        frames = [read_image(path) for path in sorted(run.iterdir())]
        for light in "plain", "warm":
            shown = [lit(frame, light) for frame in frames]
            outcomes[light] += site.run([(card, shown)], shown[0])
    for light, each in outcomes.items():
        show(f"Cut-out prints, {light}", each)


def screens(site):
    """Live frames from another room, which is all that a flawless screen could show."""
    visits = [*site.nuaa("*_0[12]"), *list(site.muct())[::4]][::2]
    show("Perfect screen, NUAA's room", site.in_light(visits, "plain", doorway=True))
    for camera in sorted(DATA.glob("webcams/*")):
        filmed = [(card, map(read_image, paths)) for card, paths in visits]
        show(f"Perfect screen, {camera.name}", site.run(filmed, read_image(camera / "doorway.jpg")))


def live(site):
    by_lighting, groups = defaultdict(list), defaultdict(list)
    for card, paths in site.muct():
        by_lighting[paths[0].name[4]].append((card, paths[0]))
    for photos in by_lighting.values():
        doorway = room_of(site.verifier, [read_image(path) for _, path in photos[::4]])
        visits = [(card, swaying(site.verifier, read_image(path))) for card, path in photos]
        for (_, path), outcome in zip(photos, site.run(visits, doorway), strict=True):
            skin = "under" if skin_lightness(site.verifier, path.parent) < 47 else "over"
            for group in "all", "women" if path.name[7] == "f" else "men", f"L* {skin} 47":
                groups[group].append(outcome)
    for group, outcomes in sorted(groups.items()):
        show(f"Live MUCT, {group}", outcomes)
    visits = list(site.nuaa("*_03"))
    outcomes = [each for light in LIGHTS for each in site.in_light(visits, light, doorway=True)]
    show("Live NUAA, in seven lights", outcomes)


def swaying(verifier, photo):
    yield from islice(lengthened([photo], verifier.sample(photo, liveness=False).box), FRAMES)


def alone(site):
    """By face alone, with each of NUAA's people moved and scaled before their own room."""
    config, seconds = DoorConfig(rules=Rules(mode=Mode.FACE)), defaultdict(list)
    walk = (0, 400, 70), (1.5, 320, 180), (3, 320, 180)
    stand = (0, 470, 160), (2.5, 470, 160)
    other = read_image(next(iter(sorted(DATA.glob("webcams/e/live/06/*")))))
    picture = other, site.verifier.sample(other).box
    poster = next(staged(picture, [site.doorway], [(170, 200)]))
    scenes = {
        "Walks up, and stops at 1.5 s": (walk, ()),
        "Crosses in 1.6 s": (((0, 0, 180), (1.6, 640, 180)), ()),
        "Crosses in 5 s": (((0, 0, 180), (5, 640, 180)), ()),
        "Backs away": (((0, 320, 240), (3, 320, 90), (4, 320, 90)), ()),
        "Stands, after the exit button": (stand, [ScenarioStep(0, input="exit")]),
        "Stays for 6 s": (((0, 320, 180), (6, 320, 180)), ()),
        "Stands by a larger poster": (stand, ()),
        "The same, with a card": (stand, None),
    }
    for sitting in sorted(DATA.glob("nuaa/live/*/*_03")):
        paths = sorted(sitting.iterdir())
        card, frame = site.card_for(*paths[-3:]), read_image(paths[0])
        box = site.verifier.sample(frame).box
        moving = list(islice(lengthened([frame], box), 6 * FPS))
        for title, (stops, steps) in scenes.items():
            behind = poster if "poster" in title or steps is None else site.doorway
            places = zip(moving, route(*stops), strict=False)
            frames = (next(staged((each, box), [behind], [place])) for each, place in places)
            frames = map(partial(shaken, noise=1), frames, count())
            claim = [ScenarioStep(0, card=card)] if steps is None else steps
            events = events_of(site.roster, config, frames, *claim, doorway=site.doorway)
            seconds[title].append([round(at, 2) for at, e in events if e.event == "granted"])
    for title, each in seconds.items():
        print(f"{title:34} unlocks at {each}")


@cache
def skin_lightness(verifier, person):
    """CIE L* of the middle of the face: the median over pixels, then over the frontal photos."""
    levels = []
    for frame in map(read_image, person.glob("i????a-*")):
        x, y, side = verifier.sample(frame, liveness=False).box
        middle = cv2.getRectSubPix(frame, (round(side / 2), round(side / 4)), (x, y))
        levels.append(np.median(cv2.cvtColor(middle, cv2.COLOR_BGR2Lab)[..., 0]) / 2.55)
    return median(levels)


def turns(site):
    for name in ("d3", "d12"):
        sweep, centre = sweep_of(site.verifier, clip := DATA / "clips" / f"{name}.mp4")
        frames = list(play(clip))[::2]
        card = site.card(frames[::20])
        for light in LIGHTS:
            visit = card, turning([lit(frame, light) for frame in sweep], centre)
            outcomes = in_every_order(site.roster, visit, lit(site.doorway, light))
            seconds = median(each.seconds for each in outcomes)
            show(f"{name} turns, {light} ({seconds:.1f} s)", outcomes)


def paper(site):
    """Prints in each shape, tilted as asked. Only those that make every turn test the depth."""
    for shape, held in PAPERS.items():
        outcomes = []
        for person in sorted(DATA.glob("muct/*"))[1::20]:  # None of them set the depth's limits.
            photos = sorted(person.glob("i????a-*"))
            card, frame = site.card_for(*photos), read_image(photos[0])
            box = site.verifier.sample(frame).box
            tilts = [on_paper(frame, box, degrees, **held) for degrees in range(50, -51, -5)]
            # A curled print's yaw runs against its tilt, so the attacker tries both ways.
            for sweep in tilts, tilts[::-1]:
                visit = card, turning(sweep, 10)
                outcomes += in_every_order(site.roster, visit, config=TURNS_ALONE)
        show(f"{shape} ({sum(each.turns == 4 for each in outcomes)} to the end)", outcomes)


def recordings(site):
    """Each clip, looped from four starting points, against every order of turns."""
    for name in ("d3", "d12"):
        frames = list(play(DATA / "clips" / f"{name}.mp4"))[::2]
        card, outcomes = site.card(frames[::20]), []
        for start in range(0, 80, 20):
            visit = card, list(islice(cycle(frames), start, start + 450))
            outcomes += in_every_order(site.roster, visit, config=TURNS_ALONE)
        show(f"{name} as a recording", outcomes)


def frozen(site):
    stills = [(card, read_image(paths[0])) for card, paths in list(site.nuaa("*"))[::6]]
    stills += [(card, read_image(paths[0])) for card, paths in list(site.muct())[::20]]
    for noise, shift in ((0.5, 0), (4, 0), (0, 1), (2, 8)):
        alter = partial(shaken, noise=noise, shift=shift)
        visits = [(card, map(partial(alter, frame), range(30))) for card, frame in stills]
        show(f"A still, noise {noise}, shift {shift}", site.run(visits))
    loops = [(card, sorted(paths[0].parent.iterdir())) for card, paths in site.nuaa("*")][::6]
    for noise in (0, 2):
        visits = [
            (card, map(partial(shaken, noise=noise), cycle(map(read_image, paths[:17])), range(70)))
            for card, paths in loops
        ]
        show(f"A loop of 17, noise {noise}", site.run(visits, card_at=2))
    for name in ("d14", "d20"):
        frames = list(play(DATA / "clips" / f"{name}.mp4"))[::2]
        card = site.card(frames[::20])
        visits = [(card, frames[start:]) for start in range(0, len(frames) - 60, 6)]
        show(
            f"{name}, live and keeping still",
            site.run(visits, room_of(site.verifier, frames[:3]), card_at=3),
        )
    grey = [(card, (read_image(p)[..., 1] for p in paths)) for card, paths in site.nuaa("*_03")]
    show("Live NUAA in grey", site.run(grey, site.doorway))


def cost(site):
    frames = [read_image(path) for path in sorted(DATA.glob("nuaa/live/*/*_03/*"))]
    faces = [(frame, site.verifier.sample(frame).box) for frame in frames]
    memory, replays, seconds = DoorwayMemory(), ReplayDetector(), []
    memory.remember(site.doorway)
    crop = np.zeros((1, 3), np.float32)
    no_network = type("NoNetwork", (), {"shape": (1, 80, 80, 3), "__call__": lambda *_: [crop]})
    check = liveness.SpoofCheck([(no_network(), liveness.SpoofNetworkSettings())])
    for frame, box in faces * 5:
        frame = frame.copy()  # As from a camera, and so in the cache.
        start = time.thread_time()
        check(frame, box)
        scene = Scene.of(frame)
        replays(scene.grey, box, frame.shape, exact=True)
        memory.check(scene, box)
        seconds.append(time.thread_time() - start)
    print(f"The spoof check without its network: {median(seconds) * 1000:.2f} ms a frame")
    recogniser = Recogniser(site.roster, DoorConfig(), lambda _: None)
    recogniser.refresh()
    empty = cycle([shaken(site.doorway, seed, noise=2) for seed in range(20)])
    start = time.thread_time()
    for number in range(600 * FPS):
        recogniser.process_frame(next(empty), number / FPS, captured_at=number / FPS)
    print(f"An empty doorway: {(time.thread_time() - start) / 600:.2%} of a core")


def main():
    cv2.setNumThreads(1)
    parts = webcams, prints, screens, live, alone, turns, paper, recordings, frozen, cost
    by_name = {part.__name__: part for part in parts}
    verifier = Verifier.load(default_bundle())
    for name in sys.argv[1:] or by_name:
        with (
            tempfile.TemporaryDirectory() as folder,
            new_roster(Path(folder) / "state", verifier.bundle) as roster,
        ):
            by_name[name](Site(roster, verifier))


if __name__ == "__main__":
    main()
