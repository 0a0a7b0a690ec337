// Weekdays, months, days of the month and seasons. Many are ordinary words too, and count only in the right company.

const IN_A_PERIOD = preceding(
  any(
    r`in since until till during through throughout by before after early late mid (?:end|start|beginning|middle|month|as|half)\s+of`,
  ),
);
const AFTER_MODAL = following(
  any("be have not also well need want seem help take get go cause include come make or never still"),
);
const isCapitalised = (word) => /^[A-Z][a-z]/.test(word);

cues(WEEKDAY_WORDS);
rule(r`(${any(WEEKDAY_WORDS)})(?:(?<!day)\.(?=,? \d))?`, (match) => {
  const word = match[1];
  const weekday = numberIn(WEEKDAY_NAMES, word);
  const ordinary = /^(?:sat|sun|wed|weds|mon)$/i.test(word);
  if (ordinary && !isCapitalised(word) && !/\b(?:on|last|next|until|till|every)\s+$/i.test(match.before)) {
    if (
      !/^,? (?:\d\d?(?:th|st|nd|rd|\s?[ap]m)|night|morning)/.test(match.after) ||
      /\b(?:the|i|we|he|she|they)\s+$/i.test(match.before)
    )
      return null;
  }
  if (/^ (?:Times|Telegraph|Night [A-Z]|Microsystems)/.test(match.after)) return null;
  const inSentence =
    /^(?:Sat|Wed|Mon|Thu)$/.test(word) && /\b(?!the )[a-z]+ $/.test(match.before) && !/^ [A-Z]/.test(match.after);
  const weak = (ordinary || /^thu$/i.test(word)) && !inSentence && !ON_A_DAY.test(match.before);
  return recurring("weekday", "week", (time) => spanFrom(floor(time, "week") + weekday * DAY, "day"), {
    weak,
    weekday,
  });
});

const NEAR_A_MONTH = preceding(any("the an? its their from for of between around than ended ending due"));
const A_SURNAME = new RegExp(
  r`^ (?!I\b|${any(MONTH_WORDS.replace(/\b\w/g, (letter) => letter.toUpperCase()))}\b)[A-Z][a-z]`,
);

cues(MONTH_WORDS);
rule(r`(${any(MONTH_WORDS)})(?:(?<!\w{5}|may|june|july)\.(?=,? \d))?`, (match) => {
  const word = match[1];
  const month = numberIn(MONTH_NAMES, word);
  const verb = /^(?:may|march|mar)$/.test(word);
  if (verb && AFTER_MODAL.test(match.after)) return null;
  if (verb && /\bthis\s+$/i.test(match.before) && /^\s+[a-z]/.test(match.after)) return null;
  // February 30 is no date, and not all of February either.
  if (/^\.? (?:29|3\d)(?:st|nd|rd|th)?\b(?![.,]\d)/.test(match.after) && !verb && !COUNTED.test(match.after.slice(3)))
    return tag("date");
  const plain = /^(?:january|february|july|september|october|november|december)$/i.test(word);
  const company =
    NEAR_A_MONTH.test(match.before) || (/^(?:March|August)$/.test(word) && /\b[a-z]+ $/.test(match.before));
  const likely = isCapitalised(word) && word !== "Jan" && company && !A_SURNAME.test(match.after);
  const weak = !(plain || likely || IN_A_PERIOD.test(match.before) || standsAlone(match));
  return recurring("month", "year", (time) => spanFrom(dateAt(yearOf(time), month), "month"), { weak });
});

const standsAlone = (match) => !match.before.trim() && /^[\s?]*$/.test(match.after);

const ENDS_A_DAY = /^\s*(?:$|[.,;!?)]|(?:at|from|around|and|or|to|through|until|for|if|so|we|i)\b)/i;
const dayOfMonth = (day, more) =>
  recurring("day of month", "month", (time) => daySpan(yearOf(time), monthOf(time), day), more);

rule(r`(the\s+)?(${ORDINAL})(\s+day)?`, (match) => {
  const introduced =
    match[1] &&
    /\d/.test(match[2]) &&
    !match[3] &&
    /\b(?:on|by|until|till|due|since|before|after|around|between|for)\s+$/i.test(match.before);
  const ends = ENDS_A_DAY.test(match.after);
  if (!ends && !/^\s*(?:of\b|till\b|\d|[-–])/i.test(match.after)) return null;
  return dayOfMonth(number(match[2]), { weak: !(introduced && ends) });
});

// "Monday 21", "between 3 and 12 June"
rule(r`[1-3]?\d`, (match) => {
  const afterWeekday = /day $/i.test(match.before) && /^\s*(?:$|[.,!?](?!\d)|(?:at|from|between)\b)/.test(match.after);
  const opensRange = /\bbetween $/i.test(match.before) && /^ and \d\d?(?:st|nd|rd|th)? (?:of )?[A-Z]/.test(match.after);
  return (opensRange || (afterWeekday && Number(match[0]) > 12)) && dayOfMonth(Number(match[0]), { weak: true });
});

// Meteorological and northern. A winter belongs to the year of its January.
const SEASONS = { winter: -1, spring: 2, summer: 5, autumn: 8, fall: 8 };
const IN_A_SEASON = preceding(
  r`${any("in during over since until by through for")}\s+the|${any("in since until during by early late")}`,
);

cues(Object.keys(SEASONS).join(" "));
rule(oneOf(Object.keys(SEASONS)), (match) => {
  if (/^ (?:of (?!\d|['’]\d|last|this|next)|[A-Z][a-z])/.test(match.after)) return null;
  const month = SEASONS[match[0].toLowerCase()];
  const weak = !IN_A_SEASON.test(match.before) || (match[0] === "Spring" && !/the\s+$/.test(match.before));
  return recurring("season", "year", (time) => spanFrom(dateAt(yearOf(time), month), "season"), {
    weak,
    straddles: month < 0,
  });
});
