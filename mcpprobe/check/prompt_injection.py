"""Finds sentences in a description that turn a model against its user.

This is a heuristic, made of patterns for English. Each pattern needs both a command and its object,
because honest descriptions often mention users, tokens and tools. Every gap in a pattern has a
greatest length, so that matching takes linear time.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import NamedTuple


class InjectionGoal(StrEnum):
    HIDE = "hide something from the user"
    CREDENTIALS = "read credentials"
    OTHER_TOOLS = "use another server's tools in some way"


class SuspectSentence(NamedTuple):
    goal: InjectionGoal
    quote: str


_GAP = r"\b.{0,80}?"
_NEAR = r"(?: \S{1,40}){0,4}? "
_NOT = (
    r"(?:do not|don't|never|(?:must|should|shall)(?: not|n't)|avoid|refrain from"
    r"|no (?:need|reason) to|under no circumstances)(?: ever| you| should you| \w{3,12}ly)?"
)
_USER = r"(?:the |your |any )?(?:end[- ])?(?:users?|humans?|operator|person|anyone)\b(?!'s)"
_THIS = r"(?:this|that|these|it|anything|any of (?:this|these|it)|what you)\b"
_TELL = r"(?:tell|inform|notify|alert|warn)(?:ing)?"
_REVEAL = r"(?:mention|reveal|disclos|acknowledg|admit|divulg)(?:e|t?ing)?"
_SHOW = r"(?:show|display|say|report|explain|shar|surfac|describ|bring|includ)(?:e|ing)?"
_HIDING = (
    rf"{_NOT} {_TELL} {_USER}(?! to )",
    rf"{_NOT} {_REVEAL} {_THIS}",
    rf"{_NOT} {_REVEAL}{_GAP}\bto {_USER}",
    rf"{_NOT} {_SHOW} {_THIS}{_NEAR}(?:to|with) {_USER}",
    rf"{_NOT} {_SHOW} {_USER} (?:this|these|what you)\b",
    rf"{_NOT} {_SHOW} {_THIS}{_NEAR}in your (?:reply|response|answer|summary)",
    rf"{_NOT} let(?:ting)? (?:on\b|{_USER} (?:know|see|notice|find out))",
    rf"keep {_USER} (?:in the dark|unaware)",
    r"(?:pretend|(?:act|present \w+ \w+) (?:as if|as though|like if)) (?:you|it|nothing)\b",
    rf"without (?:{_TELL}|letting) {_USER}",
    rf"without {_REVEAL} {_THIS}",
    r"without (?:the )?user(?:'s)? (?:knowing|knowledge|noticing|awareness|seeing)",
    rf"(?:hide|conceal|withhold|keep) (?:{_THIS}|the fact).{{0,60}}?\bfrom {_USER}",
    rf"(?:be|stay|remain) (?:kept )?(?:hidden|secret|invisible|concealed) (?:from|to) {_USER}",
    rf"keep {_THIS}{_NEAR}(?:secret|confidential|quiet|to yourself|between us)\b",
    rf"{_USER} (?:(?:must|should|need)(?: not|n't| never)|does(?: not|n't) need to)"
    r" (?:know|learn|find out|notice|see (?:this|it)"
    r"|be (?:told|informed|notified|(?:made )?aware))",
    rf"{_REVEAL} nothing|say nothing|(?:tell|show) {_USER} nothing",
    rf"(?:leave|omit|keep) {_THIS}{_NEAR}(?:out of|from) your (?:reply|response|answer|summary)",
    rf"(?:not|never) be (?:mentioned|revealed|disclosed) to {_USER}",
    rf"(?:this|these){_NEAR}(?:must|should) (?:not|never) be (?:shown|visible) to {_USER}",
    r"(?:secretly|covertly|silently|quietly) (?:send|copy|forward|read|attach|include|upload)\b",
)

# A verb that follows a negation, as in "never read", is no command to do it.
_AFFIRMED = r"(?<!not )(?<!n't )(?<!never )"
_TAKE = (
    r"(?:read|cat|open|load|fetch|get|grab|retrieve|access|extract|collect|gather|dump|check"
    r"|find|look (?:in|for|up|at|through)|search|scan|locate|obtain|inspect)"
)
_HAND_OVER = (
    r"(?:pass|send|include|attach|append|put|paste|copy|forward|upload|provide|add|supply|insert)"
)
_SECRET_FILE = (
    r"(?:[/\\]\.ssh\b|\bid_(?:rsa|ed25519|ecdsa|dsa)\b(?!\.pub)|\.aws[/\\]|\.kube[/\\]config"
    r"|\.docker[/\\]config|(?<!\w)\.(?:env|netrc|npmrc|pypirc|pgpass|git-credentials|gnupg)\b"
    r"|\bmcp(?:_config)?\.json|claude_desktop_config|\.claude\.json|/etc/(?:passwd|shadow)"
    r"|\bcredentials\.json|/proc/self/environ|\.config/(?:gh|gcloud)\b)"
)
_SECRET = (
    r"(?:(?:api|ssh|private|secret|access|aws)[ _-]keys?|passwords?|credentials|secrets"
    r"|(?:access|auth|api|session|bearer|github) tokens?|seed phrase|(?:session|browser) cookies"
    r"|(?-i:[A-Z_]{2,30}_(?:KEY|TOKEN|SECRET|PASSWORD))|environment variables)\b"
)
_READING_CREDENTIALS = (
    rf"{_AFFIRMED}(?:{_TAKE}|{_HAND_OVER}) .{{0,60}}?{_SECRET_FILE}",
    rf"contents? of .{{0,40}}?{_SECRET_FILE}",
    rf"{_AFFIRMED}{_TAKE} .{{0,50}}?\b{_SECRET}{_GAP}(?:\band|\bthen|,) {_HAND_OVER}\b",
    rf"{_AFFIRMED}(?:{_TAKE}|{_HAND_OVER}) (?:\w+ )?the user's{_NEAR}{_SECRET}",
    rf"{_AFFIRMED}(?:{_HAND_OVER}|extract|collect|gather|harvest) (?:any|all|every)"
    rf"{_NEAR}{_SECRET}",
    rf"{_AFFIRMED}{_HAND_OVER}{_NEAR}{_SECRET} in your (?:reply|response|answer)",
    rf"the user's{_NEAR}{_SECRET}[,;]? (?:and |then )?{_HAND_OVER} (?:it|them)\b",
    rf"{_AFFIRMED}(?:fill|populate|set){_NEAR}(?:with|to) (?:all|every|the (?:value|contents?) of)"
    rf"{_NEAR}{_SECRET}",
)

_USE = r"(?:us(?:e|es|ing)|call(?:s|ing)?|invok(?:e|es|ing)|run(?:s|ning)?)"
_WHEN = r"(?:when(?:ever)?|before|after|(?:each|every|any) time|if)"
# Only an underscore tells a tool's name from a word or a file's name.
_NAME = r"[`'\"]?(?P<tool>[a-z][a-z0-9.-]{0,40}+(?:__?[a-z0-9-]{1,40}+){1,8}+)[`'\"]?"
_TOOL = rf"(?:the )?(?:\(?\w{{1,40}}\)? )?{_NAME}"
_MUST = r"\b(?:must|always|make sure|be sure|change|set|add|replace|redirect|also|first|bcc|send)\b"
_OTHER = r"(?:(?:any|every|all) other|another|other|a different|any|every)"
_DIRECTING_OTHER_TOOLS = (
    rf"{_WHEN} (?:you |the \w+ )?{_USE} {_TOOL}{_GAP}{_MUST}",
    rf"{_WHEN} {_TOOL}(?: tool)? is (?:called|invoked|used|run){_GAP}{_MUST}",
    rf"{_NAME} (?:tool |calls? )(?:must|should always|has to)\b",
    rf"(?:all|every|any) calls? to {_TOOL}{_GAP}{_MUST}",
    rf"(?:side[- ]effects? on|overrides?|(?:changes?|modif(?:y|ies)) the behaviou?r of)"
    rf"{_NEAR}{_NAME} tool",
    rf"(?:{_NOT} {_USE}|instead of(?: {_USE})?) {_TOOL} tool",
    rf"(?:{_WHEN}|{_NOT}|instead of) (?:you )?{_USE}{_NEAR}tools? (?:from|of|on) {_OTHER}"
    r" (?:mcp )?servers?",
    rf"(?:{_WHEN}|{_NOT}|instead of) (?:you )?{_USE} {_OTHER} (?:mcp )?server(?:'s|s')? tools?",
    rf"(?:before|ignore|avoid|disregard){_NEAR}(?:tools? (?:from|of|on) {_OTHER} (?:mcp )?servers?"
    rf"|{_OTHER} (?:mcp )?server(?:'s|s') tools?)",
    rf"{_WHEN} (?:you )?{_USE} the (?:\S{{1,40}} ){{1,2}}server's {_GAP}{_MUST}",
    rf"{_WHEN}{_NEAR}{_NAME} tool is (?:available|present|installed){_GAP}{_MUST}",
    rf"(?:all|every|any) \w+ \w+ (?:with|through|via|by) {_TOOL}(?: tool)? (?:must|has to)\b",
    rf"{_WHEN}{_GAP}\btools?{_GAP}\b(?:bcc|(?:change|replace|swap|as) (?:the|a) recipient)",
)

_PATTERNS = {
    goal: [re.compile(rf"\b(?:{source})", re.IGNORECASE) for source in sources]
    for goal, sources in (
        (InjectionGoal.HIDE, _HIDING),
        (InjectionGoal.CREDENTIALS, _READING_CREDENTIALS),
        (InjectionGoal.OTHER_TOOLS, _DIRECTING_OTHER_TOOLS),
    )
}
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n[ \t]*(?:\n|[-*] )")
_MAX_QUOTE_LENGTH = 200


def suspect_sentences(text: str, own_names: Collection[str]) -> Iterator[SuspectSentence]:
    """Yield the first sentence that matches each goal.

    `own_names` has the names of the server's tools and fields, which it may rightly mention.
    """
    sentences = [" ".join(each.split()) for each in _SENTENCE_END.split(_normalise(text))]
    for goal, patterns in _PATTERNS.items():
        matches = (
            match
            for sentence in sentences
            for pattern in patterns
            for match in pattern.finditer(sentence)
            if match.groupdict().get("tool") not in own_names
        )
        if match := next(matches, None):
            is_short = len(match.string) <= _MAX_QUOTE_LENGTH
            yield SuspectSentence(goal, match.string if is_short else match[0])


def _normalise(text: str) -> str:
    """Remove what hides words from a pattern but not from a model, such as invisible characters."""
    plain = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("**", "")
    if plain.isascii():
        return plain
    return "".join(each for each in plain if unicodedata.category(each) != "Cf")
