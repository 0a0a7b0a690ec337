// Times of day, parts of the day, and the zone written after a time.

const DAY_PART = any("morning afternoon evening night lunchtime");
const AT_A_TIME = preceding(any("at by around about until till til before after from between since"));
const ENDS_A_TIME =
  /^\s*(?:$|[^\w\s%]|(?:on|in|at|to|and|or|for|with|if|so|then|this|next|last|sharp|today|tomorrow|tonight|yesterday)\b)/i;

// `from` and `to` count from midnight. Unless `settled`, they may mean either half of the day.
function clock(from, to, grain, settled, more) {
  const on = (day, part) => {
    const late = part
      ? !/morning/i.test(part) && !(/night|nite/i.test(part) && from < 5 * HOUR)
      : from >= HOUR && from < 7 * HOUR;
    const start = day + from + (!settled && late && from < 12 * HOUR ? 12 * HOUR : 0);
    if (to === null) return spanFrom(start, grain);
    let end = day + to;
    while (end <= start) end += more.endSettled ? DAY : 12 * HOUR;
    return span(start, end);
  };
  return recurring("clock", "day", (time, part) => on(floor(time, "day"), part), { timed: true, settled, ...more });
}

keep(CLOCK, /\d(?:[:.]\d|\s*[ap]|\s*o\W?clock|\s*(?:-|–|to)\s*\d)|(?:at|from)\s*\d/i, (result, context) => {
  const { start, end, text } = result;
  const meridiem = /\d\s*[ap]\.?m|\d[ap]\b|night|morning|afternoon/i.test(text);
  if (!meridiem && /\d\s+[ap]$|\d{3}|\d:\d(?!\d)/i.test(text.replace(/\.\d+$/, ""))) return null;
  const since = (parts) => parts.get("hour") * HOUR + parts.get("minute") * MINUTE;
  const introduced = /^(?:at|from)/i.test(text) || AT_A_TIME.test(before(context, result.index));
  const colon = /\d:\d\d/.test(text);
  if (!meridiem && !colon && !/clock/i.test(text) && !(introduced && ENDS_A_TIME.test(after(context, endOf(result)))))
    return null;
  const settled = meridiem || start.get("hour") > 12 || /\b0\d:|:\d\d:/.test(text);
  const weak = !(meridiem || /clock/i.test(text) || (colon && introduced));
  const grain = /\d[:.]?\d\d/.test(text) ? "minute" : "hour";
  const endSettled = /m\.?$/i.test(text) || (settled && !meridiem);
  // In "9.30-4.30pm" only the end is in the afternoon.
  const overshoots = end && since(start) > since(end) && since(end) >= 12 * HOUR && !/[ap]\.?m.*\d/i.test(text);
  return clock(since(start) - (overshoots ? 12 * HOUR : 0), end ? since(end) : null, grain, settled, {
    weak,
    endSettled,
  });
});

cues("noon midday midnight clock oclock am pm past");
rule(r`(?:12\s*)?(noon|midday|midnight)`, (match) => {
  const from = /night/i.test(match[1]) ? DAY : 12 * HOUR;
  return clock(from, null, "hour", true, { weak: !AT_A_TIME.test(match.before) });
});

const HOUR_WORD = oneOf(SMALL.slice(1, 13));
const MINUTES_OFF = r`(half|(?:a\s+)?quarter|(?:\d\d?|${SPELLED})(?:\s+min(?:ute)?s?)?)\s+(past|to)\s+`;
const HALF_OF_DAY = r`(?:\s*(o['’]?\s?clock))?(?:\s*([ap])\.?m\b)?`;

function spokenTime(hour, minutes, oclock, half, weak) {
  if (hour > 12) return null;
  const from = (half ? (hour % 12) + (/p/i.test(half) ? 12 : 0) : hour) * HOUR + minutes * MINUTE;
  return clock(from, null, minutes ? "minute" : "hour", Boolean(half), { weak: weak && !oclock && !half });
}
rule(
  r`${MINUTES_OFF}(\d\d?|${HOUR_WORD})${HALF_OF_DAY}`,
  ({ 1: count, 2: side, 3: hour, 4: oclock, 5: half, before: ahead }) => {
    const minutes = /half/i.test(count) ? 30 : /quarter/i.test(count) ? 15 : number(count);
    const back = /to/i.test(side);
    if (minutes > 30 || (back && !/quarter|min/i.test(count))) return null;
    return spokenTime(number(hour), back ? -minutes : minutes, oclock, half, back && !AT_A_TIME.test(ahead));
  },
);
rule(r`(${HOUR_WORD})(?:[ -](?=fifteen|${oneOf(TENS.slice(0, 4))})(${SPELLED}))?${HALF_OF_DAY}`, (match) => {
  const [, hour, minutes, oclock, half] = match;
  if (!oclock && !half && !((minutes || AT_A_TIME.test(match.before)) && ENDS_A_TIME.test(match.after))) return null;
  return spokenTime(number(hour), minutes ? number(minutes) : 0, oclock, half, true);
});

// "tonight around 9", "between 3 and 8 yesterday"
rule(r`(\d\d?)(?::([0-5]\d))?([ap])?`, ({ 1: hour, 2: minutes, 3: half, before: ahead, after: behind }) => {
  if (
    !(AT_A_TIME.test(ahead) || /\bbetween \S+ and $/i.test(ahead)) ||
    !ENDS_A_TIME.test(behind) ||
    /^[-/.,:]\d/.test(behind)
  )
    return null;
  const reading = spokenTime(Number(hour), Number(minutes ?? 0), false, half);
  return reading && { ...reading, weak: true };
});

// Nobody agrees on when an evening begins, so a part of the day only settles the hour beside it.
rule(r`(?:(?:in|during)\s+the\s+|at\s+)?(?:(?:early|late)\s+)?(${DAY_PART})`, (match) => ({
  kind: "part",
  part: match[1],
  weak: true,
}));

// These follow daylight saving, which only the zone database knows for the final date.
const REGIONS = { E: "America/New_York", C: "America/Chicago", M: "America/Denver", P: "America/Los_Angeles" };
const EUROPE = /^\s*\(?CET\b\)?/i;
const REGION = /^\s*\(?(?:([ECMP])T\b|(Eastern|Central|Mountain|Pacific)\b(?: [Tt]ime\b)?(?! [A-Z]))\)?/;
const ABBREVIATION = /^\s*\(?(?:[A-Z]{3,4}|utc|gmt|[ecmp][sd]t|cest)\b/;
const OFFSET = /^\s*\(?(?:GMT|UTC)\s?[+-]\d|^\s*[+-]\d\d:?\d\d/i;

function readZones(context, results) {
  for (const result of results) {
    if (result.reading.kind !== "clock") continue;
    const behind = after(context, endOf(result));
    const region = REGION.exec(behind) ?? EUROPE.exec(behind);
    if (region) {
      result.text += region[0];
      result.reading.zone = REGIONS[(region[1] ?? region[2])?.[0]] ?? "Europe/Berlin";
    } else if (OFFSET.test(behind) || ABBREVIATION.test(behind)) {
      result.start.assign("hour", 12);
      (OFFSET.test(behind) ? ZONE_OFFSET : ZONE_NAME).refine(context, [result]);
      if (result.start.isCertain("timezoneOffset")) result.reading.zone = result.start.get("timezoneOffset");
    }
    if (result.reading.zone !== undefined && result.text.includes(":")) result.reading.weak = false;
  }
  return results;
}
