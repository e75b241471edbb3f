// Talking to the server, with the token from the page's own address.

const token = new URLSearchParams(location.search).get("token") ?? "";

export const address = (path) => `/api/${path}?token=${encodeURIComponent(token)}`;
export const pictureOf = (card, size = "small") => address(`images/${card.id}/${size}.jpg`);

/** `status` is 0 if no reply came. */
export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(path, options) {
  const reply = await fetch(address(path), options).catch(() => {
    throw new Failure("fewtag is not answering. Is it still running in your terminal?", 0);
  });
  if (reply.ok) return reply;
  if (reply.status === 403) {
    throw new Failure("fewtag was restarted. Open the new address that it printed.", 403);
  }
  const { error } = await reply.json().catch(() => ({ error: "something failed; see the terminal" }));
  throw new Failure(`${error[0].toUpperCase()}${error.slice(1)}.`, reply.status);
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body), signal })).json();
}
