// Expressions counted from the reference time, and lengths of time.

const DAYS_AWAY = { today: 0, tonight: 0, tonite: 0, yesterday: -1, tomorrow: 1, tmrw: 1, tmr: 1, eod: 0 };
const unitAway = (context, count, unit, more) =>
  relative(unit === "day" ? "date" : unit, spanAround(shift(nowOf(context), count, unit), unit), more);

cues(`${Object.keys(DAYS_AWAY).join(" ")} ${[...UNITS.keys()].join(" ")} morning afternoon evening ytd`);
rule(oneOf(Object.keys(DAYS_AWAY)), (match, context) => {
  if (/USA $/.test(match.before)) return null;
  return unitAway(context, DAYS_AWAY[match[0].toLowerCase()], "day", {
    part: /^toni/i.test(match[0]) ? "night" : undefined,
  });
});

rule(r`this\s+(morning|afternoon|evening)|last\s+(night|evening)`, (match, context) => {
  if (match[2] && /\b(?:the|our|my|his|her|their)\s+$/i.test(match.before)) return null;
  return unitAway(context, match[2] ? -1 : 0, "day", { part: match[1] ?? match[2] });
});

const PERIOD = any("weekend week wk fortnight month quarter year yr decade century");
const OWNED = preceding(any("my his her our their your its"));

// The `count` units up to the present (-1) or from it (1). Today is in both.
function rolling(context, side, count, unit) {
  const now = nowOf(context);
  const timed = isClockUnit(unit);
  if (unit === "quarter") {
    const edge = side < 0 ? floor(now, unit) : spanAround(now, unit).end;
    const other = shift(edge, side * count, unit);
    return relative("range", span(Math.min(edge, other), Math.max(edge, other)));
  }
  const here = spanAround(now, timed ? "minute" : "day");
  const far = floor(shift(now, side * count, unit), here.grain);
  const found = side < 0 ? span(far, here.end) : span(here.start, timed ? far : far + DAY);
  return relative("range", found, { timed, elapsed: timed });
}

rule(
  r`(the\s+)?(${LAST}|${NEXT}|${THIS})\s+(?:(?:fiscal|calendar|financial|work(?:ing)?)\s+)?(${PERIOD}|hour)`,
  (match, context) => {
    const [, the, word] = match;
    const [side, unit] = [direction(word), unitOf(match[3])];
    if (side && (OWNED.test(match.before) || (the && /^ of\b/.test(match.after)))) return null;
    if (the && /following|previous|prior/i.test(word)) return counted([[1, unit]], side, context);
    const rolls =
      unit === "hour" || (unit !== "weekend" && (/^past/i.test(word) || (the && side < 0 && unit !== "quarter")));
    if (rolls) return side ? rolling(context, side, 1, unit) : null;
    if (unit !== "weekend" || /next/i.test(word) || side < 0) return unitAway(context, side, unit);
    // Early in the week, "this weekend was fun" means the one just gone.
    return recurring("weekend", "week", (time) => spanAround(time, unit), { side: side || undefined, current: !side });
  },
);

rule(
  r`(?:the\s+)?(${PERIOD})\s+(after\s+next|before\s+last)(?!\s+(?:${UNIT}|${any(WEEKDAY_WORDS)}))`,
  (match, context) => unitAway(context, /next/i.test(match[2]) ? 2 : -2, unitOf(match[1])),
);

// "the year" is this one only in "the end of the year" and the like.
const PART_OF = preceding(
  r`${any("end start beginning middle rest remainder")}\s+of|${any("earlier later early late")}\s+in|so\s+far\s+in`,
);
rule(
  r`the\s+(week|month|quarter|year|weekend)(?!\s+(?:of|before|after|end))|(year|month)[ -]end|end\s+of\s+(?:the\s+(?=day))?(day|week|month|quarter|year)(?!\s+\d)`,
  (match, context) => {
    const unit = unitOf(match[1] ?? match[2] ?? match[3]);
    if (/^end of the day/i.test(match[0]) && /\bat the $/i.test(match.before)) return null;
    if (unit === "weekend") return recurring(unit, "week", (time) => spanAround(time, unit));
    return unitAway(context, 0, unit, { weak: Boolean(match[1]) && !PART_OF.test(match.before) });
  },
);

rule(r`year-(?:ago|earlier)`, (_match, context) => unitAway(context, -1, "year"));
rule(r`latest\s+quarter`, (_match, context) => unitAway(context, -1, "quarter"));

// Only the edge of a range: "between now and Friday".
rule(
  "now",
  (match, context) =>
    /(?:between|from|and|to|until|till) $/i.test(match.before) &&
    unitAway(context, 0, "day", { kind: "now", weak: true }),
);

rule(r`(year|quarter|month)[ -]to[ -]date|ytd`, (match, context) => {
  const now = nowOf(context);
  return relative("range", span(floor(now, unitOf(match[1] ?? "year")), floor(now, "day") + DAY));
});

rule(r`the\s+other\s+(?:day|night)`, (_match, context) => {
  const today = floor(nowOf(context), "day");
  return relative("range", span(today - 7 * DAY, today));
});

// What each vague count covers, from least to most.
const VAGUE = { couple: [2, 3], few: [2, 5], several: [3, 7], some: [2, 7] };
const COUNT = r`(?:\d{1,4}(?:\.\d+)?|${SPELLED}|(?:a\s+)?(?:couple(?:\s+of)?|few)|several|some|half\s+an?|an?)`;
const AND_A_HALF = r`(?:\s+and\s+a\s+half)?`;
const AMOUNT = r`(${COUNT}${AND_A_HALF})(?:[\s-]+|(?<=\d))(?:(?:more|business|working|full)\s+)?(${UNIT})(?![a-z])(${AND_A_HALF})`;
const AMOUNTS = new RegExp(r`(?<!\w)${AMOUNT}`, "gi");
const BARE_AMOUNT = AMOUNT.replace(/\((?!\?)/g, "(?:");

// "2 weeks and 3 days" as [[2, "week", 2], [3, "day", 3]]: the least, the unit and the most.
function amounts(text) {
  return Array.from(text.matchAll(AMOUNTS), ([, count, unit, half]) => {
    const vague = VAGUE[/couple|few|several|some/.exec(count.toLowerCase())];
    const exact = /^half/i.test(count)
      ? 0.5
      : (/^an?\b/i.test(count) ? 1 : number(count)) + (/half/i.test(count + half) ? 0.5 : 0);
    return [vague?.[0] ?? exact, unitOf(unit), vague?.[1] ?? exact];
  });
}

// Where `parts` lead from `time`, as wide as their smallest unit unless `grain` says otherwise.
function moved(time, parts, side, grain) {
  const [count, unit] = parts.at(-1);
  const finer =
    count % 1
      ? unit === "year"
        ? "month"
        : "day"
      : unit === "fortnight"
        ? "day"
        : unit in MONTHS_IN && MONTHS_IN[unit] > 12
          ? "year"
          : unit;
  const size = isClockUnit(unit) ? "minute" : (grain ?? finer);
  const reach = (most) =>
    spanAround(
      parts.reduce((at, part) => shift(at, side * (part[most] ?? part[0]), part[1]), time),
      size,
    );
  const [near, far] = [reach(0), reach(2)];
  return near.start === far.start ? near : span(Math.min(near.start, far.start), Math.max(near.end, far.end));
}

function away(context, parts, side, grain) {
  const timed = isClockUnit(parts.at(-1)[1]);
  const found = moved(nowOf(context), parts, side, grain);
  return relative(found.grain === "day" ? "date" : "away", found, { timed, elapsed: timed });
}

// "two days later" counts from the date mentioned before it, if there is one.
const counted = (parts, side, context) => ({ ...away(context, parts, side), from: (time) => moved(time, parts, side) });

const AN_AGE = /^[\s-]*(?:old|of\s+age)\b/i;
const A_RATE = /(?:\b(?:once|twice|times|hours|days|per|every|each)|\d)\s+$/i;
const A_SPELL = /\b(?:first|best|worst|most|least|highest|lowest|time|not|never|once)\b|n['’]t\b|[a-z]{3}est\b/i;

rule(
  r`(?:(in|within|(?:the\s+)?(?:${LAST}|${NEXT}))\s+(?:about\s+)?)?(${BARE_AMOUNT}(?:,?\s+(?:and\s+)?${BARE_AMOUNT}){0,3})(?:[\s-]+(ago|back|from\s+now|hence|later|earlier))?`,
  (match, context) => {
    const [, lead, , trail] = match;
    const parts = amounts(match[2]);
    if (!parts.length || AN_AGE.test(match.after) || /^an? (?:second|quarter)$/i.test(match[0])) return null;
    const unit = parts.at(-1)[1];
    const toTheDay = unit === "week" ? "day" : undefined;
    if (/later|earlier/i.test(trail ?? "")) return counted(parts, /later/i.test(trail) ? 1 : -1, context);
    if (trail) return /ago|back/i.test(trail) ? away(context, parts, -1) : away(context, parts, 1, toTheDay);
    if (!lead) return /^an?\b/i.test(match[2]) && A_RATE.test(match.before) ? null : { ...tag("duration"), parts };
    if (/^last$/i.test(lead) && /\b(?:will|to|can|could|may|might|should|would|only|they|it)\s+$/i.test(match.before))
      return tag("duration");
    if (!/in$/i.test(lead)) {
      return /^ of\b/.test(match.after) || OWNED.test(match.before)
        ? null
        : rolling(context, direction(lead), parts[0][2], parts[0][1]);
    }
    // "finished in two hours" and "the worst in ten years" are lengths.
    if (A_SPELL.test(match.before) || tense(context, match.index, match.index + match[0].length) < 0)
      return tag("duration");
    return /within/i.test(lead) ? rolling(context, 1, parts[0][2], unit) : away(context, parts, 1, toTheDay);
  },
);

rule(
  r`(\d{1,3}|${SPELLED})\s+(past|previous|last|next|coming|upcoming)\s+(${UNIT})`,
  (match, context) =>
    /\bthe $/i.test(match.before) &&
    /s$/i.test(match[3]) &&
    rolling(context, direction(match[2]), number(match[1]), unitOf(match[3])),
);

rule(r`(?:the\s+)?(day|week|weekend|month|year|night)(?=\s+(?:before|after)\b)`, (match) => ({
  ...tag("duration"),
  parts: [[1, unitOf(match[1])]],
  whole: true,
  weak: true,
}));

rule(
  r`the\s+(next|following|previous)\s+(?:day|morning)|(?:that|the\s+same)\s+(day|weekend|week|month|year)`,
  (match, context) => {
    if (match[1]) return counted([[1, "day"]], direction(match[1]), context);
    return { ...counted([[0, unitOf(match[2])]], 1, context), at: () => null };
  },
);

const EVERY = r`(?:every|each)\s+(?:other\s+|${COUNT}\s+)?(?:${UNIT}|${DAY_PART})`;
cues(`${WEEKDAY_NAMES.join("s ")}s everyday daily`);
rule(r`${EVERY}|${oneOf(WEEKDAY_NAMES)}(?:s|\s+${DAY_PART}s)|everyday|daily`, (match) => ({
  ...tag("recurrence"),
  kind: "date",
  weak: /^(?:everyday|daily)$/i.test(match[0]),
}));
