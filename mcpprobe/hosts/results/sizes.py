"""Cuts the texts of a result as a host's size limit does."""

from bisect import bisect_right
from itertools import accumulate

from mcpprobe.hosts.results.parts import Cut, ModelPart
from mcpprobe.hosts.results.rules import KeepEnds, KeepLines, KeepWhatFits, SizeLimit, Unit
from mcpprobe.text.jsontext import JsonObject, as_object


def limit_for_tool(limit: SizeLimit, tool: JsonObject) -> SizeLimit | None:
    """Return the limit as the tool's `_meta` changes it, or None if that turns it off."""
    meta = as_object(tool.get("_meta"))
    sizes = {key: size for key, size in meta.items() if type(size) is int and size > 0}
    if limit.waived_by in sizes:
        return None
    if limit.set_by and limit.set_by[0] in sizes:
        key, highest = limit.set_by
        return limit._replace(most=min(sizes[key], highest))
    return limit


def cut_to_limit(parts: list[ModelPart], limit: SizeLimit) -> tuple[list[ModelPart], Cut | None]:
    """Return what survives, with a mark in place of the rest."""
    texts = [part.text for part in parts if part.picture_type is None]
    totals = list(accumulate((_cost(text, limit) for text in texts), initial=0))
    keeps, whole = limit.keeps, "\n".join(texts)
    has_too_many_lines = isinstance(keeps, KeepLines) and whole.count("\n") >= keeps.most
    if totals[-1] <= limit.most and not has_too_many_lines:
        return parts, None
    uncut, tail = [], ""
    match keeps:
        case KeepEnds():
            head = _head(whole, keeps.head, keeps.unit)
            tail = _tail(whole[len(head) :], keeps.tail, keeps.unit)
        case KeepLines():
            lines = _head(whole + "\n", limit.most + 1, limit.unit).split("\n")[:-1]
            head = "\n".join(lines[: keeps.most])
        case KeepWhatFits():
            count = bisect_right(totals, limit.most) - 1
            uncut, text = texts[:count], texts[count]
            room = max(0, limit.most - totals[count] - limit.added_to_each_text - keeps.mark_size)
            tail_size = room // 2 if keeps.cuts_middle else 0
            head = _head(text, room - tail_size, limit.unit)
            tail = _tail(text, tail_size, limit.unit)
    mark = "[cut; the whole text is in a file]" if limit.saves_file else "[cut]"
    kept = [ModelPart(text) for text in (*uncut, "\n".join(filter(None, (head, mark, tail))))]
    size = sum(_size(text, limit.unit) for text in texts)
    pictures = [part for part in parts if part.picture_type is not None]
    return kept + pictures[: limit.most_pictures], Cut(limit, size, bool(uncut or head), bool(tail))


def _cost(text: str, limit: SizeLimit) -> int:
    size = _size(text, limit.unit) + limit.added_to_each_text
    return size + -size % limit.each_text_rounded_to


def _size(text: str, unit: Unit) -> int:
    encoding, width = unit.value
    return len(text.encode(encoding, "replace")) // width


def _head(text: str, size: int, unit: Unit) -> str:
    encoding, width = unit.value
    return text[:size].encode(encoding, "replace")[: size * width].decode(encoding, "ignore")


def _tail(text: str, size: int, unit: Unit) -> str:
    return _head(text[::-1], size, unit)[::-1]
