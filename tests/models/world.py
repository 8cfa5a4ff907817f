"""A synthetic world whose outcomes are random, and can be known only from its news."""

import random
from collections import defaultdict
from datetime import timedelta

from autocast.common.days import days_between, start_of
from autocast.common.releases import Release
from autocast.common.schemas import RETRIEVED
from autocast.index.schedule import hash_query
from tests.synthetic import on, put_articles, put_day, put_questions, put_release, question

CUTOFF = on("2020-02-01")
DAYS_OPEN = 6
TOWNS = ["Arvale", "Brindle", "Corwick", "Dunmere", "Elstow"]
COLOURS = ["amber", "blue", "green"]
LEVELS = {"dry": 0.1, "low": 0.35, "high": 0.65, "flooded": 0.9}


def _story(number, chance):
    """A question's columns, and the sentence that gives its outcome away."""
    town = TOWNS[number % len(TOWNS)]
    if number % 4 == 2:
        colour = chance.randrange(3)
        columns = {"qtype": "mc", "text": f"Which party will win {town}?", "choices": COLOURS}
        return columns | {"answer": "ABC"[colour]}, f"Polls favour {COLOURS[colour]}"
    if number % 4 == 3:
        level = chance.choice(list(LEVELS))
        columns = {"qtype": "num", "text": f"How deep will {town} lake be?", "choices": None}
        columns |= {"range_min": 0.0, "range_max": 20.0, "deriv_ratio": 1.0, "is_date": False}
        return columns | {"answer": str(LEVELS[level])}, f"The lake is {level}"
    answer = chance.choice(["yes", "no"])
    verdict = "approved" if answer == "yes" else "rejected"
    return {"text": f"Will {town} build a dam?", "answer": answer}, f"The council {verdict} it"


def make_world(store, trained=24, tested=12, late_news=False, twins=True, unresolved=0):
    """Write the release `world`. With `late_news`, test outcomes are reported after the close."""
    chance = random.Random(0)
    questions, crowd, news = [], [], defaultdict(list)
    for number in range(trained + tested + unresolved):
        is_tested = trained <= number < trained + tested
        opened = (CUTOFF if is_tested else on("2020-01-01")) + timedelta(days=number % 3)
        closed = opened + timedelta(days=DAYS_OPEN)
        columns, telling = _story(number, chance)
        row = question(f"M{number}", opened_at=start_of(opened), **columns)
        row |= dict.fromkeys(("scheduled_close_at", "closed_at", "resolved_at"), start_of(closed))
        row["category"] = "Water" if row["qtype"] == "num" else "Politics"
        if number >= trained + tested:
            row |= {"status": "closed", "answer": None, "resolved_at": None}
        own = [row]
        if twins and row["qtype"] == "t/f":
            twin = {"question_id": f"M{number}-not", "negation_of": row["question_id"]}
            twin["text"] = row["text"].replace(" build", " not build")
            own.append(row | twin | {"answer": {"yes": "no", "no": "yes"}.get(row["answer"])})
        questions += own
        if row["qtype"] == "t/f":
            belief = 0.8 if columns["answer"] == "yes" else 0.2
            for each, value in zip(own, (belief, 1 - belief), strict=False):
                point = {"question_id": each["question_id"], "forecast": [value]}
                crowd.append(point | {"forecast_at": start_of(opened)})
        for day in days_between(opened, closed + timedelta(days=1)):
            is_quiet = late_news and is_tested and day < closed
            text = f"{'Nothing new' if is_quiet else telling} today."
            news[day].append((text, [each["question_id"] for each in own]))

    put_questions(store, questions, crowd)
    wordings = {row["question_id"]: row["text"] for row in questions}
    for day, stories in news.items():
        articles = [
            {"text": text, "title": "News", "url": f"https://news.example/{readers[0]}"}
            for text, readers in stories
        ]
        ids = put_articles(store, day, articles)
        hits = [
            {"question_id": question_id, "article_id": article_id, "rank": 1, "bm25": 1.0}
            # Later is better, so an article from after the close would be read if it could be.
            | {"bm25_share": day.day / 32, "query_hash": hash_query(wordings[readers[0]])}
            for article_id, (_, readers) in zip(ids, stories, strict=True)
            for question_id in readers
        ]
        put_day(store, RETRIEVED, day, sorted(hits, key=lambda hit: hit["question_id"]))
    put_release(store, "world", CUTOFF)
    return Release.open(store, "world")
