"""The English words of common answer scales, in lower case and without punctuation.

Words whose order people dispute share a rank, so a scale that has both is never ordered unasked.
"""

import re

Ladder = tuple[re.Pattern[str], ...]


def _ladder(*rungs: str) -> Ladder:
    return tuple(re.compile(rung) for rung in rungs)


NON_ANSWERS = re.compile(
    r"(?!.* at all$)("
    r"(i )?(dont|do not|doesnt|does not|did not|didnt) (know|apply|answer|remember|recall|do this)\b.*"
    r"|(i )?(dont|do not) (want|wish) to (answer|say|disclose|respond)"
    r"|(i |id )?(would )?(prefer|rather|choose) not (to )?(answer|say|disclose|respond|state)\b.*"
    r"|(i )?(cant|cannot|can not) (say|choose|tell|remember|decide)"
    r"|not (applicable|ascertained|answered|asked|stated|reached|administered)\b.*"
    r"|(refused?|refusal|skipped|missing|no answer|no response|inapplicable)( (to|or|on|by|data|value)\b.*)?"
    r"|declined? to \w+|not sure( or .*)?|unsure|no opinion( or .*)?|unknown|invalid|omitted|(valid|legitimate) skip"
    r"|dk( or \w+)?|dk na|na|n or a|n a|nan|null|iap)"
)
DENIED_STEMS = ("appl", "know", "sure", "remember", "recall")

LADDERS = (
    _ladder("no|n|false|not selected|unchecked|absent", "maybe|sometimes", "yes|y|true|selected|checked|present"),
    _ladder(
        "never|never or (almost never|hardly ever|rarely)|(none of|at no) (the )?time|not at all",
        "almost never|hardly ever|very (rarely|seldom)|rarely or (never|none of the time)",
        "rarely|seldom|a little of the time|not (very )?often|infrequently",
        "sometimes|occasionally|some of the time|once in a while|from time to time",
        "(about )?half (of )?the time|a good (bit|part) of the time",
        "(fairly|quite) often",
        "often|frequently",
        "very (often|frequently)|usually|mostly|most of the time",
        "(almost|nearly) always|(almost|nearly) all (of )?the time",
        "always|all (of )?the time|constantly|always or almost always|almost always or always",
    ),
    _ladder("not at all", "several days", "(more than|over) half (of )?the days", "(nearly|almost) every ?day"),
    _ladder(
        r"never|never or hardly ever|none( at all| of the \w+)?|no \w+|not at all|nothing",
        "very (little|few)|hardly any|almost none",
        r"(only )?(a )?(little|few)( \w+)?|not (very )?much",
        r"(in )?some( \w+)?",
        "a (moderate|fair) amount|(about )?half",
        "quite a (bit|lot)",
        r"a lot( of \w+)?|many( \w+)?|much",
        r"a great deal|very much|(in )?most( \w+)?",
        r"(almost|nearly) (all|every)( \w+)?",
        r"(in )?(all|every)( \w+)?",
    ),
    _ladder(
        "terrible|awful|very (poor|bad)", "poor|bad", "below average", "fair|average|ok|okay|acceptable",
        "above average", "good", "very good", "excellent",
    ),
    _ladder(
        "none|no|absent|not at all", "minimal|very mild", "mild(ly)?|slight", "moderate(ly)?", "moderately severe",
        "severe(ly)?", "very severe|extreme(ly)?",
    ),
    _ladder("none", "very low", "low", "medium|mid|middle|moderate|average|intermediate", "high", "very high"),
    _ladder(
        "definitely (not|no)", "probably (not|no)", "might or might not|maybe|possibly", "probably( yes)?",
        "definitely( yes)?",
    ),
    _ladder("not true", "(somewhat|sometimes)( or sometimes)? true", "(certainly|very|often) true"),
)  # fmt: skip
"""Whole scales, lowest first. Any of the rungs may be unused."""

OPPOSITES = (
    ("disagree", "agree"),
    ("dissatisfied", "satisfied"),
    ("unsatisfied", "satisfied"),
    ("unlikely", "likely"),
    ("oppose", "support"),
    ("oppose", "favor"),
    ("oppose", "favour"),
    ("false", "true"),
    ("bad", "good"),
    ("poor", "good"),
    ("worse", "better"),
    ("negative", "positive"),
    ("difficult", "easy"),
    ("less", "more"),
)
"""The poles of two-sided scales, beside those that a prefix such as un- or dis- makes."""

MIDPOINTS = re.compile(r"neither\b.*|neutral|undecided|uncertain|(about )?the same|no change|mixed")

STRENGTHS = {
    **dict.fromkeys(("slightly", "a little", "a bit", "mildly"), 1.0),
    **dict.fromkeys(("somewhat", "tend to", "rather", "partly", "partially", "moderately", "fairly"), 2.0),
    **dict.fromkeys(("", "mostly", "quite"), 3.0),
    **dict.fromkeys(("strongly", "strong", "very", "much", "very much", "a lot", "highly", "definitely"), 4.0),
    **dict.fromkeys(("very strongly", "extremely", "completely", "totally", "entirely", "fully"), 5.0),
}
"""How far from the midpoint of a two-sided scale."""

INTENSITIES = {
    **dict.fromkeys(("not at all", "not", "very slightly or not at all"), 0.0),
    **dict.fromkeys(("not very", "not so", "not too", "not that", "not really", "hardly"), 1.0),
    **dict.fromkeys(("slightly", "a little", "a little bit", "a bit", "mildly"), 2.0),
    "somewhat": 3.0,
    **dict.fromkeys(("moderately", "fairly"), 4.0),
    **dict.fromkeys(("", "quite", "quite a bit", "quite a lot", "pretty", "mostly"), 5.0),
    **dict.fromkeys(("very", "very much", "a lot", "highly"), 6.0),
    **dict.fromkeys(("extremely", "completely", "totally"), 7.0),
}
"""How far along a one-sided scale."""

COUNTS = {
    "once or twice": 1.5, "once": 1.0, "one": 1.0, "twice": 2.0, "two": 2.0, "a couple of": 2.0, "three": 3.0,
    "a few": 3.0, "few": 3.0, "several": 3.0, "many": 3.5,
}  # fmt: skip

PERIODS = {
    "yearly": 1, "annually": 1, "year": 1, "quarterly": 4, "monthly": 12, "month": 12, "fortnightly": 26,
    "weekly": 52, "week": 52, "daily": 365, "day": 365, "hourly": 8760, "hour": 8760,
}  # fmt: skip
"""How many of each make a year."""
