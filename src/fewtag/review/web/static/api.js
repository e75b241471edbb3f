// Talking to the server, with the token from the page's own address.

const token = new URLSearchParams(location.search).get("token") ?? "";

const address = (path, query) => `/api/${path}?${new URLSearchParams({ token, ...query })}`;

/** With an `area`, that part of the picture, cut from the full image. Of a clip, the frame at `card.when`; of a stack, that page. */
export function pictureOf({ id, when }, size = "small", area = null) {
  return address(`images/${id}/${size}.jpg`, { ...(area && { area }), ...(when && { time: when }) });
}

/** `status` is 0 if no reply came. */
export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(path, options, query) {
  const reply = await fetch(address(path, query), options).catch(() => {
    throw new Failure("fewtag is not answering. Is it still running in your terminal?", 0);
  });
  if (reply.ok) return reply;
  if (reply.status === 403) {
    throw new Failure("fewtag was restarted. Open the new address that it printed.", 403);
  }
  const { error } = await reply.json().catch(() => ({ error: "something failed; see the terminal" }));
  throw new Failure(`${error[0].toUpperCase()}${error.slice(1)}.`, reply.status);
}

export const get = async (path, query) => (await request(path, {}, query)).json();

export async function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body), signal })).json();
}
