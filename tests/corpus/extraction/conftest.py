"""Synthetic pages. The town, its paper and its people are invented."""

import pytest

from autocast.corpus.extraction.pages import Page, extract_page
from tests.synthetic import at

TITLE = "Harbour council agrees to rebuild the sea wall"
STORY = [
    "The harbour council of Port Ellery voted on Monday to rebuild the northern sea wall, ending "
    "a dispute that had divided the town since the winter storms flooded the fish market.",
    "Engineers told the meeting that the old wall had shifted by half a metre, and that another "
    "surge of the same height would carry the road and the ferry ramp away with it.",
    "Work is to begin after the herring season and to last two years. The council will borrow "
    "most of the money, and the rest will come from a rise in the fees for mooring.",
    "Opponents said that the plan ignored the southern quay, where most of the small boats are "
    "kept, and they promised to bring a petition to the next meeting of the council.",
    "The ferry company welcomed the vote and said that sailings would continue from a temporary "
    "ramp, although the timetable may change on the days of the highest tides.",
]


class Site:
    title = TITLE
    story = STORY
    text = "\n\n".join(STORY)

    def paragraphs(self, texts=STORY):
        return "".join(f"<p>{text}</p>\n" for text in texts)

    def html(self, main=None, head="", byline="", title=TITLE, lang="en"):
        if main is None:
            main = f"<article><h1>{title}</h1>{byline}<div>{self.paragraphs()}</div></article>"
        menu = "".join(f'<li><a href="/{n}">Section {n}</a></li>' for n in range(30))
        return (
            f'<!doctype html><html lang="{lang}"><head>{head}<title>{title} | Ellery Post</title>'
            f"</head><body><nav><ul>{menu}</ul></nav><main>{main}</main>"
            "<footer><p>The Ellery Post is owned by its readers and printed on the quay.</p>"
            "</footer></body></html>"
        )

    def extract(
        self,
        html,
        url="https://post.example/news/sea-wall",
        content_type="text/html",
        crawled_at="2020-03-20T12:00",
        languages=None,
        extractor="autocast",
    ):
        body = html if isinstance(html, bytes) else html.encode()
        return extract_page(Page(url, body, content_type, at(crawled_at)), languages, extractor)

    def read(self, *arguments, **parts):
        return self.extract(self.html(*arguments, **parts))


@pytest.fixture(scope="session")
def site():
    return Site()
