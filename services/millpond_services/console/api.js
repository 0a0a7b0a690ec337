// Calls the public API. The key lives in this tab alone, and goes when the tab is closed.

const KEY = "millpond.key";

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (secret) => sessionStorage.setItem(KEY, secret),
  forget: () => sessionStorage.removeItem(KEY),
};

class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** Rejects with a `Refusal`. A key that is not accepted also raises `refused` on the window. */
export async function call(operation, fields) {
  const secret = key.get();
  let answer;
  try {
    const response = await fetch(`api/v2/${operation}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" },
      body: JSON.stringify(fields, (_, value) => (value === "" || value === null ? undefined : value)),
    });
    answer = await response.json();
  } catch {
    throw new Refusal({ code: "unavailable", message: "Check that it is running and that this machine can reach it." });
  }
  if (!answer.error) return answer;
  if (answer.error.code === "unauthorized" && secret === key.get()) dispatchEvent(new Event("refused"));
  throw new Refusal(answer.error);
}
