// Years, decades, centuries, quarters, halves and numbered weeks.

const yearSpan = (year) => spanFrom(dateAt(year, 0), "year");
const fullYear = (digits) => (digits.length > 2 ? Number(digits) : Number(digits) + (digits < "50" ? 2000 : 1900));

const SURELY_A_YEAR = preceding(
  any(
    r`in since during until till throughout year fiscal circa due born early late mid class\s+of (?:end|start|beginning|middle|as)\s+of`,
  ),
);
const PERHAPS_A_YEAR = preceding(
  any("of from by for before after through between to around than with versus vs\\.? and"),
);
const DESCRIBING = preceding(any(r`the an? his her its their our my your that \w+['’]s`));
const A_QUANTITY = following(
  any(r`% percent dollars euros pounds usd eur yen points people men women troops workers employees users words steps calories
    kcal pieces units items records rows lines cases times ms milliseconds seconds minutes hours days years miles km m meters
    metres feet ft kg tons tonnes bytes [kmg]b px pixels rpm [mg]hz x sq square`),
);
const A_PLURAL = /^ (?!(?:was|is|has|as|its|his|this|levels|elections|results|sales|earnings|figures)\b)[a-z]+s\b/;

rule(r`(?:1\d|2[01])\d\d`, (match) => {
  if (A_QUANTITY.test(match.after) || /^[.,:]\d/.test(match.after)) return null;
  const year = Number(match[0]);
  const modern = year >= 1800 && year < 2100;
  // Counts are mostly round; "1987 sales" is a year and "2000 toys" is not.
  const counts =
    year % 50 === 0 && (A_PLURAL.test(match.after) || /\b(?!19\d\d|20\d\d)\d{3,} (?:to|and) $/.test(match.before));
  const inProse =
    year > 1950 &&
    year < 2040 &&
    year !== 2000 &&
    /(?:^|\b[a-z]+,? |[.,] )$/.test(match.before) &&
    /^ [a-z]/.test(match.after);
  const likely =
    (PERHAPS_A_YEAR.test(match.before) && !counts) ||
    (inProse && !A_PLURAL.test(match.after)) ||
    /\b(?:19|20)\d\d(?:,|,? or|,? but not) $/.test(match.before) ||
    (DESCRIBING.test(match.before) && /^ [a-z]/i.test(match.after)) ||
    (/\w \($/.test(match.before) && match.after[0] === ")") ||
    /^ (?:was|will be|has been|is going)\b/.test(match.after) ||
    standsAlone(match);
  const sure = SURELY_A_YEAR.test(match.before) && (modern || !A_PLURAL.test(match.after));
  return fixed("year", yearSpan(year), { weak: !(sure || (modern && likely)), modern });
});

rule(r`(0?[1-9]|1[0-2])-((?:19|20)\d\d)`, (match) =>
  fixed("month", spanFrom(dateAt(Number(match[2]), match[1] - 1), "month")),
);

rule(r`['’](\d\d)|[fc]y ?['’]?(\d\d|20\d\d)`, (match) =>
  fixed("year", yearSpan(fullYear(match[1] ?? match[2])), {
    weak: Boolean(match[1]) && !SURELY_A_YEAR.test(match.before),
  }),
);

// 2019-20 and 2019/20 are two years; 2019-03 is a month.
rule(r`((?:19|20)\d\d)[-–/](\d\d)(?![-/.]\d)`, (match) => {
  const [year, next] = [Number(match[1]), Number(match[2])];
  if (next >= 1 && next <= 12 && next !== (year + 1) % 100)
    return fixed("month", spanFrom(dateAt(year, next - 1), "month"));
  const years = (next - (year % 100) + 100) % 100;
  return years >= 1 && years <= 10 && fixed("range", span(dateAt(year, 0), dateAt(year + years + 1, 0)));
});

cues("nineteen thousand");
rule(r`nineteen[ -](${SPELLED})|two thousand(?: and)? (${SPELLED})`, (match) => {
  const year = match[1] ? 1900 + number(match[1]) : 2000 + number(match[2]);
  return (
    !A_QUANTITY.test(match.after) &&
    fixed("year", yearSpan(year), { weak: !SURELY_A_YEAR.test(match.before), modern: year > 1909 })
  );
});

const DECADES = TENS.map((word) => `${word.slice(0, -1)}ies`);
const IN_A_DECADE = /\bthe\s+(?:(?:early|mid|late)[ -])?$/i;
const decade = (year) => fixed("decade", spanFrom(dateAt(year, 0), "decade"));

cues(DECADES.join(" "));
rule(r`((?:1\d|20)\d0)['’ ]?s|(['’])?(\d0)['’]?s|(${oneOf(DECADES)})`, (match) => {
  if (match[1]) return !/^ of\b/.test(match.after) && decade(Number(match[1]));
  // "in her 30s" is an age, and "highs in the 70s" the weather.
  if (!match[2] && (!IN_A_DECADE.test(match.before) || /\b(?:highs?|lows?|temp\w*)\b/i.test(match.before))) return null;
  const tens = match[3] ? Number(match[3]) : 20 + 10 * DECADES.indexOf(match[4].toLowerCase());
  return decade((tens < 20 ? 2000 : 1900) + tens);
});

rule(r`(${ORDINAL})[\s-]+century`, (match) => {
  const place = number(match[1]);
  return place > 1 && place < 30 && fixed("century", spanFrom(dateAt((place - 1) * 100, 0), "century"));
});

const partOfYear = (unit, place, more) =>
  recurring(
    "part of year",
    "year",
    (time) => spanFrom(dateAt(yearOf(time), (place - 1) * MONTHS_IN[unit]), unit),
    more,
  );
const A_GAME = /\b(?:scor\w+|touchdowns?|goals?|game|match|yards?|halftime|quarterback|rebounds|minutes)\b/i;

rule(r`([qh])([1-4])(?:(?:[ -]?(?:fy)?['’]|[ -]?fy|-)(\d\d))?|([1-4])q ?(\d\d)?|(20\d\d)q([1-4])`, (match) => {
  const [half, place, year] = [
    /h/i.test(match[1] ?? ""),
    Number(match[2] ?? match[4] ?? match[7]),
    match[3] ?? match[5] ?? match[6],
  ];
  if (half && place > 2) return null;
  // H1 is a heading too, and "Q1:" numbers a question.
  const weak = half
    ? !IN_A_PERIOD.test(match.before) || match[1] === "h"
    : /^[:.)]/.test(match.after) && !/\w $/.test(match.before);
  const reading = partOfYear(half ? "half" : "quarter", place, { weak });
  return year ? fixed(reading.kind, reading.at(dateAt(fullYear(year), 0))) : reading;
});

rule(r`(first|second|third|fourth|final|1st|2nd|3rd|4th)[\s-]+(?:fiscal\s+)?(quarter|half)`, (match, context) => {
  const unit = match[2].toLowerCase();
  const place = number(match[1]) || 12 / MONTHS_IN[unit];
  if (place * MONTHS_IN[unit] > 12) return null;
  const ofSomething = /^ of\b/.test(match.after);
  return partOfYear(unit, place, {
    weak: unit === "half" || ofSomething || A_GAME.test(before(context, match.index, 80) + match.after),
  });
});

rule(r`week\s+(\d\d?)|(20\d\d)-?W(\d\d)`, (match) => {
  const place = Number(match[1] ?? match[3]);
  if (place < 1 || place > 53) return null;
  if (match[2]) return fixed("week", nthWeek(dateAt(Number(match[2]), 0), place));
  if (/\b(?:last|this|next|a|per|each|every)\s+$/i.test(match.before)) return null;
  return recurring("part of year", "year", (time) => nthWeek(dateAt(yearOf(time), 0), place), {
    weak: /^ of\b/.test(match.after),
    side: 0,
  });
});
