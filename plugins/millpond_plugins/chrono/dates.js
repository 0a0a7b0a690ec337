// Reads texts on the wall clock: a reference time goes in, and components come out, with no zone unless one is written.

function part(components) {
  const known = (name) => components.isCertain(name);
  const grain = known("minute") ? "minute" : known("hour") ? "hour" : known("day") || known("weekday") ? "day" : known("month") ? "month" : "year";
  const fields = ["year", "month", "day", "hour", "minute"].map((name) => components.get(name));
  return { fields, grain, stated: known("year") && !components.tags().has("result/relativeDate"), offset: known("timezoneOffset") ? components.get("timezoneOffset") : null };
}

function read(texts) {
  return JSON.stringify(
    JSON.parse(texts).map(([text, reference]) =>
      chrono.casual.parse(text, { instant: new Date(reference), timezone: 0 }).map((result) => ({
        text: result.text,
        start: part(result.start),
        end: result.end ? part(result.end) : null,
      })),
    ),
  );
}
