"""The five categories of the Autocast paper (Zou et al. 2022, Table 6) and their subcategories."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

# Each subcategory is known by its own name and by these words. A final * stands for any ending.
_SUBCATEGORIES = {
    "Politics": {
        "Ukraine": "ukrainian*",
        "Elections": "election*, referend*, elected, re-elected, primary, vote*, nominee, ballot*",
        "Leader Entry/Exit": "prime minister, resign*, impeach*, cease to be, coup, chancellor",
        "Security and Conflict": "war, conflict*, military, attack*, missile*, terror*, troops, "
        "nuclear threats, nuclear weapon*, ceasefire, invade*, invasion, armed, defense",
        "Foreign Policy": "sanction*, treaty, nato, united nations, diplomat*",
        "Law": "court*, legal*, convicted, indicted, lawsuit, legislation",
        "Economic Policy": "tariff*, tax, taxes, trade deal, federal reserve, central bank",
        "US Policy": "us politics, politics – us, congress, senate, white house, trump, biden",
        "Geopolitics": "non-us politics, politics – european, european union, brexit",
        "": "politics, president*, parliament*, government",
    },
    "Social": {
        "COVID-19": "covid*, coronavirus, sars-cov-2, omicron",
        "Pandemic": "pandemics, epidemic*, outbreak*, infectious disease*, monkeypox, ebola",
        "Effective Altruism": "givewell, open philanthropy, charit*",
        "Animal Welfare": "animal charity, cage-free, vegan*, plant-based, meat",
        "Sports": "sport, olympic*, world cup, nfl, nba, mlb, uefa, fifa, league, "
        "championship*, chess",
        "Entertainment": "film*, movie*, box office, oscar*, academy award*, music, video game*",
        "Climate": "warming, temperature*, co2, emissions, sea ice",
        "Environment": "environmental, hurricane*, wildfire*, pollution, species, earthquake*",
        "Health": "vaccin*, disease*, fda, hospital*, cancer, life expectancy",
        "Education": "school*, universit*, student*",
        "Metaculus": "metaculites",
        "Social Issues": "crime, protest*, abortion, immigra*, refugee*, poverty",
        "Society": "population, religio*, fertility",
        "": "social",
    },
    "Science & Tech": {
        "AI": "artificial intelligence, machine learning, openai, deepmind, language model*, "
        "agi, gpt*",
        "Computer Science": "algorithm*, state-of-the-art, arxiv, quantum comput*",
        "Computing": "computer*, software, internet, supercomputer*, cyber*",
        "Mathematics": "math, maths, conjecture, theorem",
        "Biological Sciences": "genetic*, genom*, crispr, medicine",
        "Biology": "biotech*",
        "Physical Sciences": "physics, chemistry, astro*, natural sciences, planet*, fusion",
        "Human Sciences": "social sciences, psychology, longevity",
        "Technology": "technolog*, space, spacex, nasa, mars, moon, orbit*, robot*, self-driving",
        "Tech": "",
        "": "science",
    },
    "Economy": {
        "Semiconductors": "semiconductor, tsmc",
        "Microelectronics": "transistor*",
        "Economic Indicators": "gdp, inflation, cpi, unemployment, payrolls, recession, "
        "interest rate*, jobless",
        "Finance": "financial, stock*, s&p, bitcoin, crypto*, exchange rate, closing value, bond*, "
        "price, market cap*, ipo, yield",
        "Infrastructure": "railway*, pipeline*",
        "Industry": "production, oil, airline*, vehicles",
        "Business": "compan*, revenue*, sales, bankrupt*, merger*, acqui*, ceo, "
        "tesla, amazon, apple",
        "": "economy, economic*",
    },
    "Other": {"Open": "", "Other": ""},
}
_TOPICS = [(category, name) for category, names in _SUBCATEGORIES.items() for name in names]


def _words(text: str) -> list[str]:
    return re.findall(r"[\w&]+\*?", text.casefold())


_PHRASES = {
    " ".join(_words(phrase)): number
    for number, (category, name) in enumerate(_TOPICS)
    for phrase in (name, *_SUBCATEGORIES[category][name].split(","))
    if phrase.strip()
}
_PATTERN = re.compile(
    "|".join(
        rf"\b{re.escape(phrase.rstrip('*'))}" + ("" if phrase.endswith("*") else r"\b")
        for phrase in sorted(_PHRASES, key=len, reverse=True)
    )
)


def categorise(tags: Iterable[str], text: str) -> dict[str, str | None]:
    """The category that most tags point to, or else most of the text's words."""
    by_tags = [number for tag in tags for number in _topics_of_tag(tag)]
    found = by_tags or _topics(text)
    # "Open" and "Other" are the tags of questions that were given no topic.
    found = [number for number in found if _TOPICS[number][0] != "Other"] or by_tags
    if not found:
        return {"category": "Other", "subcategory": None, "category_source": None}
    votes = Counter(_TOPICS[number][0] for number in sorted(found))
    category = votes.most_common(1)[0][0]
    named = Counter(
        _TOPICS[n][1] for n in sorted(found) if _TOPICS[n][0] == category and _TOPICS[n][1]
    )
    return {
        "category": category,
        "subcategory": named.most_common(1)[0][0] if named else None,
        "category_source": "tags" if by_tags else "text",
    }


@lru_cache(maxsize=4096)
def _topics_of_tag(tag: str) -> tuple[int, ...]:
    """A tag runs from general to particular, as in "Industry - Health": its head decides."""
    found = _topics(tag)
    same_category = [each for each in found if _TOPICS[each][0] == _TOPICS[found[0]][0]]
    return tuple([each for each in same_category if _TOPICS[each][1]][:1] or found[:1])


def _topics(text: str) -> list[int]:
    phrases = _PATTERN.findall(" ".join(_words(text.replace("*", " "))))
    return [_PHRASES[each] if each in _PHRASES else _PHRASES[f"{each}*"] for each in phrases]
