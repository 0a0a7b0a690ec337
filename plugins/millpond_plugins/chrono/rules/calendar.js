// Arithmetic on the wall clock. A time is milliseconds since 1970 as that clock shows it; a span excludes its end.

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const LENGTHS = {
  second: 1000,
  minute: MINUTE,
  hour: HOUR,
  day: DAY,
  week: 7 * DAY,
  weekend: 7 * DAY,
  fortnight: 14 * DAY,
};
const MONTHS_IN = { month: 1, quarter: 3, season: 3, half: 6, year: 12, decade: 120, century: 1200 };
const GRAINS = new Set(["minute", "hour", "day", "week", "month", "quarter", "season", "year"]);

const yearOf = (time) => new Date(time).getUTCFullYear();
const monthOf = (time) => new Date(time).getUTCMonth();
const weekdayOf = (time) => (new Date(time).getUTCDay() + 6) % 7; // Monday is 0
const dateAt = (year, month, day = 1) => new Date(0).setUTCFullYear(year, month, day);
const isClockUnit = (unit) => LENGTHS[unit] < DAY;
const span = (start, end, grain = "range") => ({ start, end, grain });

// A month after 31 January is the last day of February.
function shift(time, count, unit) {
  if (unit in LENGTHS) return time + count * LENGTHS[unit];
  const months = count * MONTHS_IN[unit];
  const [year, month] = [yearOf(time), monthOf(time) + Math.trunc(months)];
  const day = Math.min(dateAt(year, month, new Date(time).getUTCDate()), dateAt(year, month + 1, 0));
  return day + Math.round((months % 1) * 30) * DAY + time - floor(time, "day");
}

function floor(time, unit) {
  if (LENGTHS[unit] > DAY) return floor(time, "day") - weekdayOf(time) * DAY;
  if (unit in LENGTHS) return Math.floor(time / LENGTHS[unit]) * LENGTHS[unit];
  const months = yearOf(time) * 12 + monthOf(time);
  return dateAt(0, months - (months % MONTHS_IN[unit]));
}

const spanFrom = (start, unit) => span(start, shift(start, 1, unit), GRAINS.has(unit) ? unit : "range");

// The unit that holds `time`; for a weekend, that of its week.
function spanAround(time, unit) {
  const start = floor(time, unit);
  return unit === "weekend" ? span(start + 5 * DAY, start + 7 * DAY) : spanFrom(start, unit);
}

// Null if the month has no such day.
function daySpan(year, month, day) {
  const start = dateAt(year, month, day);
  return monthOf(start) === month ? spanFrom(start, "day") : null;
}

// The `place`th such weekday from `start` on.
const nthWeekday = (start, weekday, place) => start + (((weekday - weekdayOf(start) + 7) % 7) + 7 * (place - 1)) * DAY;

// A week belongs to the month or year that holds its Thursday, as in ISO 8601.
const nthWeek = (start, place) => spanAround(nthWeekday(start, 3, place), "week");
