// Holidays with a widely agreed date. Those that differ by country follow the United States.

function easter(year) {
  const [golden, century] = [year % 19, Math.floor(year / 100)];
  const epact = (century - Math.floor(century / 4) - Math.floor((8 * century + 13) / 25) + 19 * golden + 15) % 30;
  const fullMoon = epact - (epact === 29 || (epact === 28 && golden > 10) ? 1 : 0);
  return nthWeekday(dateAt(year, 2, 22 + fullMoon), 6, 1);
}

const onDate = (month, day) => (year) => dateAt(year, month - 1, day);
const onWeekday = (month, weekday, place) => (year) => nthWeekday(dateAt(year, month - 1), weekday, place);
const thanksgiving = onWeekday(11, 3, 4);
const S = "(?:['’]?s)?";

const HOLIDAYS = [
  [`new year${S} eve`, onDate(12, 31)],
  [`new year${S} day`, onDate(1, 1)],
  [`valentine${S} day`, onDate(2, 14)],
  [`st\\.? patrick${S} day`, onDate(3, 17)],
  ["good friday", (year) => easter(year) - 2 * DAY],
  ["easter monday", (year) => easter(year) + DAY],
  ["easter(?: sunday| day)?", easter],
  [`mother${S} day`, onWeekday(5, 6, 2)],
  ["memorial day", onWeekday(6, 0, 0)],
  [`father${S} day`, onWeekday(6, 6, 3)],
  ["independence day", onDate(7, 4)],
  ["labor day", onWeekday(9, 0, 1)],
  ["halloween", onDate(10, 31)],
  ["thanksgiving(?: day)?", thanksgiving],
  ["black friday", (year) => thanksgiving(year) + DAY],
  ["(?:christmas|xmas) eve", onDate(12, 24)],
  ["(?:christmas|xmas)(?: day)?", onDate(12, 25)],
  ["boxing day", onDate(12, 26)],
];
const AT_A_HOLIDAY = preceding(any("on at for by since until till before after over during around"));

cues("easter halloween thanksgiving christmas xmas");
rule(HOLIDAYS.map(([name]) => `(${name})`).join("|"), (match) => {
  const [, dayIn] = HOLIDAYS[match.slice(1).findIndex(Boolean)];
  // A Christmas tree says nothing of when.
  const weak = !match[0].includes(" ") && !AT_A_HOLIDAY.test(match.before);
  return /^ Island/.test(match.after)
    ? null
    : recurring("date", "year", (time) => spanFrom(dayIn(yearOf(time)), "day"), { weak });
});
