// The labelled text, the reasons, the best paths and the commands.
import { byId, element, percent } from './dom.js';

const MOST_SHOWN = 600;

// Of a long input, it shows the part that holds the cursor.
export function drawSpans(view) {
  const { result, tokens, labels, cursor } = view;
  const first = cursor.position - cursor.position % MOST_SHOWN;
  const last = Math.min(tokens.length, first + MOST_SHOWN);
// Offsets count code points, which JavaScript's strings do not.
  const characters = view.text === undefined ? null : [...view.text];
  const gapBefore = (position) => {
    if (position === 0) return '';
    if (!characters) return ' ';
    const [end, start] = [result.offsets[position - 1][1], result.offsets[position][0]];
    // The words of an expanded token, such as de and el for del, all have its offsets.
    return start < end ? ' ' : characters.slice(end, start).join('');
  };
    const word = (position) => {
    const node = element('span', { class: position === cursor.position ? 'word chosen' : 'word' }, tokens[position]);
    node.addEventListener('click', () => {
      view.moveTo(position);
      byId('why').scrollIntoView({ block: 'nearest', behavior: 'smooth' });
    });
    return node;
  };
  const wordsOf = (start, end) => tokens.slice(start, end).flatMap((_, index) => [...index ? [gapBefore(start + index)] : [], word(start + index)]);
  const spans = result.spans ?? result.labels.map((type, start) => ({ type, start, end: start + 1, confidence: result.confidence[start] }));
  const hueOf = (type) => 225 + 137.5 * labels.findIndex((label) => result.spans ? label.includes(type) : label === type);
  const line = document.createDocumentFragment();
  let position = first;
  const addPlainUpTo = (end) => {
    if (position < end) line.append(gapBefore(position), ...wordsOf(position, end));
  };
  spans.filter(({ start, end }) => end > first && start < last).forEach((span, index) => {
    const [start, end] = [Math.max(span.start, first), Math.min(span.end, last)];
    addPlainUpTo(start);
    // Spans with no type, such as words, alternate between two colours.
    line.append(gapBefore(start), element('mark', { '--hue': span.type ? hueOf(span.type) : 225 + 137.5 * (index % 2) }, ...wordsOf(start, end),
      element('small', { dir: 'ltr' }, `${span.type} ${percent(span.confidence)}`.trim())));
    position = end;
  });
  addPlainUpTo(last);
  const { scrollTop } = byId('spans');
  byId('spans').replaceChildren(first > 0 ? '… ' : '', line, last < tokens.length ? ' …' : '');
  byId('spans').scrollTop = scrollTop;
}

const bar = (share, figure, ...text) => element('li', { '--p': share }, element('b', {}, figure), element('span', {}, ...text));

export function drawWhy({ result, tokens, cursor: { position }, pins }) {
  const { runner_up: runnerUp, features } = result.explain[position];
  const rival = pins.has(position) ? ' (pinned)' : runnerUp === null ? '' : ` and not ${runnerUp}`;
  byId('why-title').textContent = `Why “${tokens[position].slice(0, 60)}” is ${result.labels[position]}${rival}`;
  byId('why').replaceChildren(...features.map(({ name, weight, meaning }) =>
    bar(weight / features[0].weight, `+${weight.toFixed(2)}`, meaning, ' ', element('code', {}, name === meaning ? '' : name))));
}

export function drawAlternatives({ result, tokens }) {
  const MOST_CHANGES = 8;
  byId('alternatives').replaceChildren(...(result.nbest ?? []).map((path) => {
    const changes = path.labels.flatMap((label, i) => label === result.labels[i] ? [] : [`${tokens[i].slice(0, 60)} → ${label}`]);
    const probability = Math.exp(path.log_probability);
    const shown = changes.slice(0, MOST_CHANGES).join(', ') + (changes.length > MOST_CHANGES ? ', …' : '');
    return bar(probability, percent(probability), shown || 'as shown');
  }));
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// Features are flattened as the server flattens them.
function flatten(value, prefix = '') {
  if (typeof value === 'string') return [[prefix + value, 1]];
  if (Array.isArray(value)) return value.map((name) => [prefix + name, 1]);
  return Object.entries(value).flatMap(([key, inner]) =>
    ['number', 'boolean'].includes(typeof inner) ? [[prefix + key, Number(inner)]] : flatten(inner, `${prefix}${key}:`));
}

function asMessage({ text, tokens, columns, features, vectors, scores, allowed }) {
  return {
    text,
    tokens,
    columns: columns?.map((values) => ({ values })),
    features: features?.map((each) => flatten(each)).map((pairs) => ({ names: pairs.map(([name]) => name), values: pairs.map(([, value]) => value) })),
    vectors: vectors?.flat(),
    dimension: vectors?.[0]?.length,
    scores: scores?.flat(),
    allowed: allowed?.map((labels) => ({ labels: [labels ?? []].flat() })),
  };
}

// The token itself is left to a shell variable, so that it does not end up in a shared snippet.
export function commandFor(tool, call, grpcPort, needsToken) {
  const token = needsToken ? ' -H "authorization: Bearer $TOKEN"' : '';
  if (tool === 'curl') return `curl${token} ${quoted(new URL('v1/tag', location).href)} --data-raw ${quoted(JSON.stringify(call))}`;
  const message = JSON.stringify({ ...call, sequences: call.sequences.map(asMessage) });
  const plain = location.protocol === 'http:' ? ' -plaintext' : '';
  return `grpcurl${plain}${token} -d ${quoted(message)} ${quoted(`${location.hostname}:${grpcPort}`)} chaintag.v1.Tagger/Tag`;
}
