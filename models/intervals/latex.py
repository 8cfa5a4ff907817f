"""The value of a constant written in LaTeX, such as 1\\frac{1}{2} or \\frac{3\\sqrt2}{\\pi}."""

import math
import re

_TOKEN = re.compile(r"\\[a-z]+|\d+\.?\d*|\.\d+|\S")
_TIMES = ("\\times", "\\cdot", "*")
_STARTS_A_FACTOR = ("\\sqrt", "\\pi", "\\frac", "(")
_CLOSERS = {"{": "}", "(": ")"}


def evaluate_latex(text: str) -> float:
    """Anything but arithmetic on constants is a `ValueError`."""
    # An argument needs no braces if it is one digit: \frac12.
    text = re.sub(r"\\[dt]?frac *(\d)", r"\\frac{\1}", text.replace("\\dfrac", "\\frac"))
    text = re.sub(r"(\\t?frac\{[^{}]*\}|\\sqrt) *(\d)", r"\1{\2}", text).replace("tfrac", "frac")
    text = re.sub(r"(?<![\d.^])(\d+) *(\\frac\{\d+\}\{\d+\})", r"(\1+\2)", text)
    tokens = ["", *reversed(_TOKEN.findall(re.sub(r"\\left|\\right", "", text)))]
    try:
        value = _sum(tokens)
        _expect(tokens, "")
    except (ArithmeticError, IndexError) as error:
        raise ValueError(f"{text} has no value") from error
    return value


def _sum(tokens: list[str]) -> float:
    value = _product(tokens)
    while tokens[-1] in ("+", "-"):
        value += _product(tokens)
    return value


def _product(tokens: list[str]) -> float:
    value = _power(tokens)
    while tokens[-1] in (*_TIMES, "/", *_STARTS_A_FACTOR):
        operator = "*" if tokens[-1] in _STARTS_A_FACTOR else tokens.pop()
        value = value / _power(tokens) if operator == "/" else value * _power(tokens)
    return value


def _power(tokens: list[str]) -> float:
    if tokens[-1] in ("+", "-"):
        return (-1 if tokens.pop() == "-" else 1) * _power(tokens)
    value = _atom(tokens)
    if tokens[-1] == "^":
        tokens.pop()
        return math.pow(value, _power(tokens))
    return value


def _atom(tokens: list[str]) -> float:
    token = tokens.pop()
    if token in _CLOSERS:
        value = _sum(tokens)
        _expect(tokens, _CLOSERS[token])
        return value
    if token == "\\frac":
        return _atom(tokens) / _atom(tokens)
    if token == "\\sqrt":
        degree = 2.0
        if tokens[-1] == "[":
            tokens.pop()
            degree = _sum(tokens)
            _expect(tokens, "]")
        return math.pow(_atom(tokens), 1 / degree)
    return math.pi if token == "\\pi" else float(token)


def _expect(tokens: list[str], wanted: str) -> None:
    if (found := tokens.pop()) != wanted:
        raise ValueError(f"{found!r} stands where {wanted!r} should")
