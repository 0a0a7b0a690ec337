// chrono-node computes with the local fields of `Date`. Here local means UTC, so the host's zone cannot reach a result.

for (const field of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
  Date.prototype[`get${field}`] = Date.prototype[`getUTC${field}`];
  Date.prototype[`set${field}`] = Date.prototype[`setUTC${field}`];
}
Date.prototype.getTimezoneOffset = () => 0;

const HostDate = Date;
globalThis.Date = function (first, ...rest) {
  return new HostDate(rest.length ? HostDate.UTC(first, ...rest) : (first ?? 0));
};
Object.assign(Date, { prototype: HostDate.prototype, UTC: HostDate.UTC });
