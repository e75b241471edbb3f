// Where the person is, kept in the address so that Back and reloading work.

export const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const linkTo = (place) => `#${new URLSearchParams(place)}`;
export const tagLink = (tag, show = "teach") => linkTo({ view: "tag", tag, show });

export function go(link) {
  if (location.hash === link) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = link;
}
