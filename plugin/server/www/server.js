// Asks the server. The token goes in a header, and is kept only for as long as the tab.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const TOKEN_BYTES_MAX = 1024;
let token = null;

// A browser may forbid storage. Then the token is asked for again after a reload.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch (error) {
    return null;
  }
}

export const currentToken = () => token ?? withStorage((storage) => storage.getItem('token'));

// Takes a line of the token file, whose comment is left out. Gives why it cannot, or nothing.
export function setToken(line) {
  const [word] = line.trim().split(/[ \t]/, 1);
  if (!word || word.startsWith('#')) return 'That line has no token.';
  if (new TextEncoder().encode(word).length > TOKEN_BYTES_MAX || /\p{Cc}/u.test(word)) {
    return 'That is no token: one has at most 1,024 bytes, and no control characters.';
  }
  token = word;
  withStorage((storage) => storage.setItem('token', word));
  return '';
}

// A header holds bytes, and fetch() takes each character for one.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function request(route, signal) {
  const headers = currentToken() ? { Authorization: `Bearer ${asBytes(currentToken())}` } : {};
  const answer = await fetch(route, { headers, signal });
  if (answer.ok) return answer;
  const body = await answer.json().catch(() => ({}));
  throw new Refusal(answer.status, body.error ?? `HTTP ${answer.status}`);
}

export const get = async (route, signal) => (await request(route, signal)).json();

// Hands on the lines of /v1/events as they come, until it ends.
export async function readStream(query, signal, take) {
  const answer = await request(`v1/events?${query}`, signal);
  const reader = answer.body.getReader();
  const decoder = new TextDecoder();
  let rest = '';
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (rest + decoder.decode(chunk.value, { stream: true })).split('\n');
      rest = lines.pop();
      lines.forEach((line) => take(JSON.parse(line)));
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

export const isEvent = (frame) => frame.type.includes('.');
