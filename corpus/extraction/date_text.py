"""Reading a day, and a time if there is one, out of a timestamp, a dateline or a URL."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from urllib.parse import unquote

# One row a month: English, German, French, Spanish, Portuguese, Italian, Dutch, Polish, Turkish,
# Russian and Indonesian, where they differ, with their usual abbreviations.
_MONTH_NAMES = """
jan january januar jänner janvier janv enero ene janeiro gennaio januari stycznia ocak января
feb february februar février févr febrero fevereiro fev febbraio februari lutego şubat февраля
mar march märz mär mars marzo março maart marca mart марта maret
apr april avril avr abril abr aprile kwietnia nisan апреля
may mai mayo maio maggio mei maja mayıs мая
jun june juni juin junio junho giugno czerwca haziran июня
jul july juli juillet juil julio julho luglio lipca temmuz июля
aug august août agosto augustus sierpnia ağustos августа agustus
sep sept september septembre septiembre setembro settembre września eylül сентября
oct october oktober okt octobre octubre outubro ottobre października ekim октября
nov november novembre noviembre novembro listopada kasım ноября
dec december dezember dez décembre déc diciembre dic dezembro dicembre grudnia aralık декабря
"""
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES.strip().splitlines(), 1)
    for name in names.split()
}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NAME = r"(?P<month>[^\W\d_]{3,12})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
# A number that runs on, as in a DOI or a version, is no date.
_START, _END = r"(?<![\d./])", r"(?!\d|[./]\d)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"\b{_NAME}\.? {_DAY}(?:, ?| ){_YEAR}(?!\d)",
        rf"(?<!\d){_DAY}\.?[ /-](?:de |of )?{_NAME}\.?,?[ /-](?:del? )?{_YEAR}(?!\d)",
        rf"{_START}{_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?){_END}",
        rf"{_START}(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?{_YEAR}{_END}",
        rf"{_START}(?P<day>\d\d?)(?P<mark>[/.])(?P<month>\d\d?)(?P=mark)(?P<year>[0-3]\d){_END}",
    )
]
_ZONE_HOURS = {"z": 0, "gmt": 0, "utc": 0, "cet": 1, "cest": 2, "edt": -4, "est": -5}
_ZONE_HOURS |= {"cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_CLOCK = re.compile(
    r"\D{1,8}(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    rf" ?(?:(?P<zone>{'|'.join(_ZONE_HOURS)})\b)?(?P<offset>[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_EPOCH = re.compile(r"(1\d{9})(?:\d{3})?")
_COUNTRY_DOMAIN = re.compile(r"\w+://[^/]+\.(?!us|ca|co|io|tv|ph)[a-z]{2}(?:[:/]|$)")
_DOI = re.compile(r"/10\.\d{4,9}/.*")
_URL_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        # The day must be a whole segment: `/2020/03/17-ways` and `/2020/03/1745` name no day.
        rf"/{_YEAR}/(?P<month>\d\d?|[a-z]{{3}})/(?P<day>\d\d)/.",
        rf"/{_YEAR}-(?P<month>\d\d)-?/?(?P<day>\d\d)/",
    )
]
_LONGEST_TEXT = 200


@dataclass(frozen=True)
class Claim:
    day: date
    """As written, so in the zone that the page wrote it in."""
    moment: datetime | None = None
    """Naive where the page gives no zone, and None where it gives no time."""


def writes_day_first(language: str, locale: str, url: str) -> bool:
    """Whether `03/04/2020` is in April: everywhere but on American pages."""
    if language != "en" or locale.lower() not in ("", "en", "en-us", "en_us"):
        return True
    return _COUNTRY_DOMAIN.match(url) is not None


def read_timestamp(value: str, day_first: bool) -> Claim | None:
    """A value that is meant to be a date, such as a `<meta>` tag's."""
    value = value.strip()
    if epoch := _EPOCH.fullmatch(value):
        moment = datetime.fromtimestamp(int(epoch[1]), UTC)
        return Claim(moment.date(), moment)
    with suppress(ValueError):
        moment = datetime.fromisoformat(value)
        return Claim(moment.date(), moment if len(value) > len("2020-01-31") else None)
    return find_date(value, day_first)


def find_date(text: str, day_first: bool) -> Claim | None:
    """The first whole date in a short text. `day_first` settles `03/04/2020`."""
    text = " ".join(text[: 10 * _LONGEST_TEXT].split())[:_LONGEST_TEXT]
    matches = sorted((m for form in _FORMS for m in form.finditer(text)), key=re.Match.start)
    for match in matches:
        if day := _day_of(match, day_first):
            return Claim(day, _moment_of(day, _CLOCK.match(text, match.end())))
    return None


def date_in_url(url: str) -> Claim | None:
    path = _DOI.sub("", unquote(url).partition("?")[0])
    for form in _URL_FORMS:
        if (match := form.search(path)) and (day := _day_of(match, day_first=True)):
            return Claim(day)
    return None


def _day_of(match: re.Match[str], day_first: bool) -> date | None:
    name = match["month"].lower()
    month = int(name) if name.isdecimal() else _MONTHS.get(name, 0)
    day, year = int(match["day"]), int(match["year"])
    mark = match.groupdict().get("mark")
    if mark and (month > 12 or (day <= 12 and mark != "." and not day_first)):
        day, month = month, day
    try:
        return date(year if year > 99 else 2000 + year, month, day)
    except ValueError:
        return None


def _moment_of(day: date, clock: re.Match[str] | None) -> datetime | None:
    if clock is None:
        return None
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    try:
        zone = None
        if clock["offset"]:
            zone = datetime.strptime(clock["offset"], "%z").tzinfo
        elif clock["zone"]:
            zone = timezone(timedelta(hours=_ZONE_HOURS.get(clock["zone"].lower(), 0)))
        return datetime.combine(
            day, time(hour, int(clock["minute"]), int(clock["second"] or 0)), zone
        )
    except ValueError:
        return None
