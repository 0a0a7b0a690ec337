"""Parts a reply's own words from the mail that it quotes. In doubt the text counts as the writer's own."""

import re

QUOTED = "quoted:true"
"""Marks the records of quoted text, which the router cuts down to what their thread lacks."""

_REPLY = re.compile(
    r"(?:\[[^\]]{0,60}\] ?){0,3}(re|aw|sv|antw|odp|res|r|отв|ответ|回复|回覆|答复) ?(\[\d+\])?[:：]", re.I
)
_FORWARD = re.compile(r"(?:\[[^\]]{0,60}\] ?){0,3}\[?(fwd?|wg|tr|rv|enc|vb|vl|i|pd|doorst|转发|轉寄|転送) ?[:：]", re.I)
_FORWARD_MARK = re.compile(
    r"[-_ ]*(begin )?(forwarded (message|by)|(anfang der )?weitergeleitete nachricht|(début du )?message (transféré|"
    r"réexpédié)|mensaje reenviado|messaggio inoltrato|mensagem encaminhada|doorgestuurd bericht|"
    r"пересылаемое сообщение|пересланное сообщение|转发的?邮件|転送メッセージ)",
    re.I,
)
_ORIGINAL_MARK = re.compile(
    r"-{2,} ?(original message|ursprüngliche nachricht|message d'origine|mensaje original|messaggio originale|"
    r"mensagem original|oorspronkelijk bericht|исходное сообщение|原始邮件|元のメッセージ) ?-{2,}",
    re.I,
)
_HEADER = re.compile(
    r"\*?(?:(?P<sender>from|von|de|da|van|från|fra|от|发件人|差出人)|"
    r"(?P<date>sent|date|gesendet|datum|envoyé|enviado(?: el)?|fecha|inviato|verzonden|skickat|sendt|отправлено|дата|"
    r"发送时间|送信日時)|to|cc|an|à|para|a|aan|till?|кому|收件人|宛先|subject|betreff|objet|asunto|oggetto|onderwerp|"
    r"ämne|emne|тема|主题|件名)\s?[:：]",
    re.I,
)
_WROTE = re.compile(r"wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|писал|пишет|写道")
_OPENS = re.compile(r"(On|Am|Le|El|Il|Op|Em|Den) .*\d|\d{1,4}[-./年]\d")
_CLOCK = re.compile(r"\d:\d\d")
_QUOTE_MARKS = re.compile(r"^(?:> ?)+")


def part_reply(text: str, subject: str, answers_another: bool) -> tuple[str, str]:
    """The writer's own words, and the rest. `answers_another` says that the mail has In-Reply-To or References."""
    if _FORWARD.match(subject):
        return text, ""
    named_reply = _REPLY.match(subject) is not None
    lines = text.split("\n")
    kept: list[str] = []
    quoted: list[str] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        if _is_quoted(line):
            end = index + 1
            while end < len(lines) and _is_quoted(lines[end]):
                end += 1
            start, dated = _attribution(kept)
            is_prompt = line.startswith(">>> ") and start == len(kept)
            if (named_reply or answers_another or dated) and not is_prompt and not _forwards(kept, line):
                quoted += [*kept[start:], *lines[index:end], ""]
                del kept[start:]
            else:
                kept += lines[index:end]
            index = end
        elif _FORWARD_MARK.match(line[:200]):
            kept += lines[index:]
            break
        elif named_reply and _starts_history(lines, index):
            # History without quote marks runs to the end, and an answer typed into it looks like the rest.
            kept, quoted = ["\n".join(kept).rstrip("\n\t _-")], quoted + lines[index:]
            break
        else:
            if line.strip() or (kept and kept[-1].strip()):
                kept.append(line)
            index += 1
    return "\n".join(kept), "\n".join(_QUOTE_MARKS.sub("", line) for line in quoted)


def frame_lines(lines: list[str]) -> set[int]:
    """The numbers of the lines that a mail program wrote over a quote: "X wrote:", or From, Sent and To."""
    headers = {number for number, line in enumerate(lines) if _HEADER.match(line)}
    frames = {number for number in headers if {number - 1, number + 1} & headers}
    for number, line in enumerate(lines):
        if _ORIGINAL_MARK.fullmatch(line.strip()):
            frames.add(number)
        elif line.strip():
            pair = lines[max(0, number - 1) : number + 1]
            frames.update(range(number + 1 - len(pair) + _attribution(pair)[0], number + 1))
    return frames


def _is_quoted(line: str) -> bool:
    return line.startswith(">") and not line.startswith((">From ", ">="))


def _forwards(kept: list[str], line: str) -> bool:
    """Apple Mail quotes what it forwards, its mark included; under "X wrote:" the mark is an earlier mail's."""
    return _FORWARD_MARK.match(line[1:200]) is not None and _attribution(kept)[0] == len(kept)


def _attribution(kept: list[str]) -> tuple[int, bool]:
    """Where the closing "On Monday, X wrote:" of `kept` starts, or else its end, and whether that gives a time."""
    last = len(kept) - 1 if kept and kept[-1].strip() else len(kept) - 2
    if last < 0 or len(line := kept[last].strip()) > 300 or not line.endswith((":", "：")):
        return len(kept), False
    if not (_WROTE.search(line) or (_CLOCK.search(line) and "@" in line)):
        return len(kept), False
    if last and not _CLOCK.search(line) and not _OPENS.match(line):
        above = kept[last - 1][:300]
        if _OPENS.match(above) and _CLOCK.search(above) and not above.rstrip().endswith((".", "!", "?")):
            return last - 1, True
    dated = _CLOCK.search(line) is not None
    # "I disagree with what you wrote:" is the writer's own.
    named = dated or "@" in line or _OPENS.match(line) or len(line.split()) <= 3
    return (last, dated) if named else (len(kept), False)


def _starts_history(lines: list[str], index: int) -> bool:
    if _ORIGINAL_MARK.fullmatch(lines[index].strip()):
        return not any(line.startswith(">") for line in lines[index + 1 : index + 10])
    if not _HEADER.match(lines[index]):
        return False
    headers = [found for line in lines[index : index + 6] if (found := _HEADER.match(line))]
    dated = any(found["date"] and re.search(r"\d", found.string) for found in headers)
    return len(headers) >= 3 and dated and any(found["sender"] for found in headers)
