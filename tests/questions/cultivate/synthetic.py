"""Synthetic Cultivate Labs pages and API items. Every person and question in them is made up."""

import json
from datetime import UTC, datetime, timedelta
from html import escape

from autocast.common.digests import digest_text
from autocast.questions.formats import Capture
from autocast.questions.readers import parse_capture, scrub_capture

NOW = datetime(2024, 3, 1, 12, tzinfo=UTC)
CSRF = "synthetic-csrf-5d1e"
USER = {"id": 918273, "username": "WrenHalloway", "email": "wren.halloway@mail.example"}
PEOPLE = {1: "OttolineVask", 2: "BramTeague", 3: "IlseMarrow"}


def instant(unix_microseconds):
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(unix_microseconds))


def pseudonym(platform, user):
    return f"f{digest_text(f'{platform} {user}')}"


def stored(form, body, number=7, letter="G"):
    data = body if isinstance(body, str) else json.dumps(body)
    context = {"letter": letter, "number": str(number)}
    origin = f"https://forecasts.example/questions/{number}"
    return scrub_capture(Capture(form.kind, origin, data.encode(), NOW, context), pseudonym)


def parsed(form, body, **about):
    return parse_capture(stored(form, body, **about))


def question(number=7, state="active", answers=None, **fields):
    shares = answers or {"Yes": 0.3, "No": 0.7}
    return {
        "id": number,
        "name": f"Will ferry {number} sail before June 2024?",
        "type": "Forecast::Question",
        "state": state,
        "description": '<p>See <a href="https://news.example/ferry">the notice</a> &amp; map.</p>',
        "membership_id": 5,
        "author": {"name": PEOPLE[1]},
        "predictors_count": 3,
        "starts_at": "2024-01-01T00:00:00Z",
        "ends_at": "2024-02-10T00:00:00Z" if state == "resolved" else "2024-06-01T00:00:00Z",
        "resolved_at": "2024-02-12T00:00:00Z" if state == "resolved" else None,
        "updated_at": "2024-02-12T00:00:00Z",
        "answers": [
            {"id": number * 10 + position, "name": name, "probability": share}
            for position, (name, share) in enumerate(shares.items())
        ],
    } | fields


def chart(**lines):
    """`chart(Yes={"2024-01-05": 20})`, in percent."""
    return {
        "chart": {
            "datasets": [
                {"label": name, "data": [{"x": x, "y": y} for x, y in points.items()]}
                for name, points in lines.items()
            ]
        }
    }


def page(content):
    return f"""<!DOCTYPE html><html><head><title>Forecasts</title>
      <meta name="csrf-token" content="{CSRF}"><script>user = {json.dumps(USER)}</script></head>
      <body data-user-id="{USER["id"]}"><nav><a href="/memberships/{USER["id"]}">
      {USER["username"]}</a> {USER["email"]}</nav><!-- {USER["username"]} -->{content}
      <form><input name="authenticity_token" value="{CSRF}"></form></body></html>"""


def component(name, props):
    text = escape(json.dumps(props | {"current_user": USER, "csrf_token": CSRF}))
    return f'<div data-react-class="FOF.Forecast.{name}" data-react-props="{text}"></div>'


def question_page(question, graph=None, ticked=None):
    rows = "".join(
        f"<tr><td>{escape(answer['name'])}</td><td>"
        + ('<i class="fa fa-check-circle"></i>' if answer["name"] == ticked else "")
        + "</td></tr>"
        for answer in question["answers"]
    )
    return page(
        component("PredictionInterfaces.OpinionPoolInterface", {"question": question})
        + (component("QuestionTrendGraph", graph) if graph else "")
        + f'<table class="table consensus-table">{rows}</table>'
        + '<table id="links-table"><tr><td>'
        + '<a href="https://port.example/plan?a=1&amp;b=2">port…</a>'
        + f'</td><td><a href="/memberships/2">{PEOPLE[2]}</a></td></tr></table>'
    )


def list_page(questions, has_next=False):
    rows = "".join(
        f"""<div id="row-table-question-{each["id"]}" class="question-row-component">
        <h5><a href="/questions/{each["id"]}-ferry">{escape(each["name"])}</a></h5>
        <div class="question-row-subtext">Closed {each["ends_at"]}</div></div>"""
        for each in questions
    )
    more = '<a rel="next" href="/never/followed">Next</a>' * has_next
    return page((rows or "<p>No questions match your filter.</p>") + more)


def comment(number, person, time, words="", **percents):
    rows = "".join(
        f"""<div class="row"><div class="probability-col"><span class="probability-value">{share}%
        </span><span>(+12%)</span></div><div class="answer-col">{name}</div></div>"""
        for name, share in percents.items()
    )
    forecast = f"""<div class="prediction-set">
      <a class="membership-link" data-name="{PEOPLE[person]}"
      href="https://forecasts.example/memberships/{person}"><span>{PEOPLE[person]}</span></a>
      <div class="prediction-values"><div class="answer-col"><div class="info-heading">Answer</div>
      </div>{rows}</div></div>"""
    return f"""<div id="flyover_comment_{number}" class="flyover-comment">{forecast if rows else ""}
      <div class="flyover-comment-content">{words}</div><div class="flyover-comment-date">
      <span data-localizable-timestamp="{time}">then</span></div></div>"""


def comments_page(comments):
    return f"""<div class="pagination-container" data-comments-count="{len(comments)}">
      <div class="flyover-comments">{"".join(comments)}</div></div>"""


def prediction_set(number, person, time, yes, consensus=None, question=7, **fields):
    shares = ((yes, consensus), (1 - yes, None if consensus is None else 1 - consensus))
    return {
        "id": number,
        "question_id": question,
        "membership_id": person,
        "membership_username": PEOPLE[person],
        "rationale": f"As @{PEOPLE[2]} says: https://tides.example/{number}.",
        "created_at": time,
        "updated_at": time,
        "predictions": [
            {
                "answer_id": question * 10 + position,
                "forecasted_probability": str(own),
                "final_probability": after,
            }
            | fields
            for position, (own, after) in enumerate(shares)
        ],
    }
