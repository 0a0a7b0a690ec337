// Refiners that judge a result by the words around it.

// Of results that overlap, a sure one beats a weak time, and then the longer wins.
function removeOverlaps(_context, results) {
  const worth = ({ reading, text }) =>
    reading.weak && reading.kind === "clock" && !text.includes(":") ? 0 : text.length + (reading.tag ? 0 : 0.5);
  const kept = [];
  for (const result of results) {
    const last = kept.at(-1);
    if (!last || result.index >= endOf(last)) kept.push(result);
    else if (worth(result) > worth(last)) kept[kept.length - 1] = result;
  }
  return kept;
}

const NAMES_A_NUMBER =
  /\b(?:ports?|versions?|v|ver|build|room|flight|ticket|issue|error|code|id|pin|ext|tel|phone|page|score[ds]?|ratio|rfc|iso)[.:]?\s*$/i;

// Drops what is a piece of something else: an address, a path, a price, an identifier.
function removeFragments(context, results) {
  return results.filter((result) => {
    const [ahead, behind] = [before(context, result.index), after(context, endOf(result))];
    if (/:\/\/\S*$|[$€£#@\\=]$/.test(ahead) || /^(?:@\w|\.(?:com|org|net|js|py)\b)/.test(behind)) return false;
    if (
      /^\d/.test(result.text) &&
      (/[a-z\d]\.$|\d[,:]$|\b[A-Z]{2,}-$|\+$/.test(ahead) ||
        (NAMES_A_NUMBER.test(ahead) && !/^\d{4}-\d\d-|[a-z]{3}/i.test(result.text)))
    )
      return false;
    return !(/\d$/.test(result.text) && /^(?:\.\d|%)/.test(behind));
  });
}

// A number tied to more digits by a dash, and to no date, is part of a telephone number or a code.
function isInCode(context, result) {
  return (
    (/^\d/.test(result.text) && /\d[-/]$/.test(before(context, result.index, 2))) ||
    (/\d$/.test(result.text) && /^[-/]\d/.test(after(context, endOf(result), 2)))
  );
}

const POINTER = new RegExp(r`\b(${LAST}|${NEXT}|${THIS}|every(?:\s+other)?|each)\s+$`, "i");

function pointed(reading, word, now) {
  if (/^e/i.test(word)) return { ...tag("recurrence"), kind: reading.kind };
  const side = direction(word);
  if (!side) return { ...reading, weak: false, current: true };
  const inNextWeek = reading.cycle === "week" && /next|following/i.test(word);
  const found = inNextWeek ? reading.at(shift(now, 1, "week")) : choose(reading, now, side, true);
  return relative(reading.kind, found, { weekday: reading.weekday });
}

const FIRST_OF = new RegExp(
  r`\b(?:the\s+)?(${ORDINAL}|last|final)\s+(?:(\d\d?|${SPELLED})\s+)?(day|weekend|week|month|${oneOf(WEEKDAY_NAMES)})s?\s+(?:of|in)\s+(?:the\s+)?$`,
  "i",
);

// "the second week", "the last three days" or "the first Monday" of a period.
function portion(period, [, place, count, name]) {
  const [nth, unit] = [number(place), unitOf(name)];
  if (count && unit) {
    return nth
      ? span(period.start, shift(period.start, number(count), unit))
      : span(shift(period.end, -number(count), unit), period.end);
  }
  const from = nth ? period.start : period.end;
  if (unit === "week") return nthWeek(from, nth);
  if (unit === "weekend") return spanAround(nthWeekday(from, 5, nth), unit);
  return unit
    ? spanFrom(shift(from, nth - 1, unit), unit)
    : spanFrom(nthWeekday(from, numberIn(WEEKDAY_NAMES, name), nth), "day");
}

// "last May", "next Friday", "every Monday"
function readPointers(context, results) {
  for (const result of results) {
    if (!result.reading.cycle || /clock|day of month|weekend/.test(result.reading.kind)) continue;
    const found = POINTER.exec(before(context, result.index));
    if (
      !found ||
      (/^last/i.test(found[1]) &&
        /^ (?:of|in) [A-Z]/.test(after(context, endOf(result))) &&
        /the $/i.test(found.input.slice(0, found.index)))
    )
      continue;
    stretch(
      context,
      result,
      result.index - found[0].length,
      endOf(result),
      pointed(result.reading, found[1], nowOf(context)),
    );
  }
  return results;
}

const WEEK_OF = /\b(?:the\s+)?(week|weekend)\s+(?:of|starting|beginning|commencing|ending|ended)(?:\s+on)?\s+$/i;
const ROUGHLY = /\b(?:earl(?:y|ier)|later?|mid)[\s-]+$/i;

// "the first week of May", "the week of 5 May"; "late May" stays all of May, having no agreed edges.
function readPortions(context, results) {
  const kept = [];
  for (const result of results) {
    const { reading } = result;
    const ahead = reading.at && !reading.tag && !reading.timed ? before(context, result.index) : "";
    const inPeriod = /^(?:month|year|quarter|part of year)$/.test(reading.kind) && FIRST_OF.exec(ahead);
    const found = inPeriod || (isDay(reading) && WEEK_OF.exec(ahead)) || (!reading.weak && ROUGHLY.exec(ahead));
    if (found) {
      const change = inPeriod ? (period) => portion(period, found) : (day) => spanAround(day.start, unitOf(found[1]));
      const kind = inPeriod && /day$/i.test(found[3]) && !found[2] ? "date" : "range";
      stretch(
        context,
        result,
        result.index - found[0].length,
        endOf(result),
        found[1] ? derived(reading, kind, change) : reading,
      );
      while (kept.length && endOf(kept.at(-1)) > result.index) kept.pop();
    }
    kept.push(result);
  }
  return kept;
}
