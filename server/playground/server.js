// Calls to the server, and a watch on its models.
import { byId } from './dom.js';

const WATCH_MS = 1500;
const PATIENCE_MS = 3000;

export class Unreachable extends Error {
  constructor() { super('The server is not answering. This page will go on when it does.'); }
}

export async function ask(path, settings = {}) {
  const token = byId('token').value.trim();
  if (/[^ -~]/.test(token)) throw new Error('A token has only ASCII characters. Check the Token field.');
  let response, body;
  try {
    response = await fetch(path, { ...settings, headers: token ? { authorization: `Bearer ${token}` } : {} });
    body = await response.json();
  } catch {
    throw new Unreachable();
  }
  if (response.status === 401) {
    byId('token-field').hidden = false;
    throw new Error(token ? 'The server does not accept what is in the Token field.' : 'This server needs a token. Paste it into the Token field, at the top.');
  }
  if (!response.ok) throw new Error(body.error);
  return body;
}

// Calls `changed` with the server's settings and ready models whenever they differ, or it has been
// away, and `failed` with what is wrong. Returns a function that looks at once.
export function watch(changed, failed) {
  let last, timer;
  async function look() {
    clearTimeout(timer);
    try {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      const models = (await ask('v1/models', { signal })).models.filter((each) => each.ready);
      if (models.length === 0) throw new Error('The server has no model yet.');
      if (last !== JSON.stringify(models)) changed(await ask('playground.json', { signal }), models);
      last = JSON.stringify(models);
    } catch (error) {
      last = undefined;
      failed(error);
    }
    clearTimeout(timer);
    timer = setTimeout(() => document.hidden || look(), WATCH_MS);
  }
  document.addEventListener('visibilitychange', look);
  look();
  return () => { last = undefined; return look(); };
}
