import { byId, element, percent } from './dom.js';
import { exampleOf, formOf, takesText } from './forms.js';
import { drawLattice, PAGE } from './lattice.js';
import { commandFor, drawAlternatives, drawSpans, drawWhy } from './panels.js';
import { ask, Unreachable, watch } from './server.js';

const PAUSE_MS = 80;
const SLOW_MS = 1000;
const MOST_PATHS = 5;
// Of the example's coverage. Even text in another script matches some features, such as lengths.
const LITTLE_KNOWN = 0.55;
const SHOWN_OPTIONS = { confidence: true, marginals: true, marginal_threshold: 0.001, explain: true, coverage: true };

let models = [];
let settings;
let call;
let underWay;
let typing;
let waiting;

// What is on show, and what the panels can do to it.
const view = {
  pins: new Map(),
  cursor: null,
  rows: null,
  moveTo(position, label) {
    position = Math.max(0, Math.min(position, view.tokens.length - 1));
    view.cursor = { position, label: label ?? view.result.labels[position] };
    drawSpans(view);
    drawLattice(view);
    drawWhy(view);
  },
  togglePin(position, label) {
    const before = new Map(view.pins);
    if (view.pins.get(position) === label) view.pins.delete(position);
    else view.pins.set(position, label);
    view.cursor = { position, label };
    tag(before);
  },
};

const model = () => models[byId('model').selectedIndex];
const textKey = () => `text:${model().name}`;

function showError(message) {
  byId('error').textContent = message;
  byId('error').hidden = !message;
}

function clearResult() {
  byId('details').hidden = true;
  byId('spans').replaceChildren();
  byId('summary').textContent = '';
  byId('warning').hidden = true;
}

// An answer to earlier text must not look current.
function setStale(isStale) {
  clearTimeout(waiting);
  document.body.classList.toggle('stale', isStale);
  if (isStale) waiting = setTimeout(() => { byId('summary').textContent = 'Waiting for the server…'; }, SLOW_MS);
}

function show(sequence, result) {
  const tokens = result.tokens ?? sequence.tokens ?? result.labels.map((_, position) => String(position));
  const byType = (a, b) => a.slice(2).localeCompare(b.slice(2));
  const labels = result.spans ? [...model().labels].sort(byType) : model().labels;
  Object.assign(view, { result, tokens, labels, text: sequence.text });
  if (tokens.length === 0) return clearResult();
  byId('details').hidden = false;
  byId('unpin').disabled = view.pins.size === 0;
  byId('warning').hidden = result.coverage >= LITTLE_KNOWN * (model().example_coverage ?? 1);
  byId('warning').textContent = 'This model knows almost none of this input, so its labels mean little. Press Example for the kind that it knows.';
  const pinned = view.pins.size ? `, given pins that the model thinks ${percent(Math.exp(result.constraint_log_probability))} likely` : '';
  byId('summary').textContent = `${tokens.length} position${tokens.length === 1 ? '' : 's'}. This labelling is ${percent(Math.exp(result.log_probability))} likely${pinned}.`;
  drawAlternatives(view);
  // At first, the position that the model is least sure of.
  const doubtful = result.confidence.slice(0, PAGE).reduce((least, p, i) => p < result.confidence[least] ? i : least, 0);
  const { position, label } = view.cursor ?? { position: doubtful, label: result.labels[doubtful] };
  view.moveTo(position, label);
  showCommand('curl');
}

async function send(sequences, options, signal) {
  const request = { model: model().name, ...(model().is_default ? {} : { version: model().version }), sequences };
  return [request, await ask('v1/tag', { method: 'POST', body: JSON.stringify({ ...request, options }), signal })];
}

// The heat map stays where it is on the screen, so that a second tap meets the same cell.
function showInPlace(sequence, result) {
  const top = () => byId('lattice').getBoundingClientRect().top;
  const before = top();
  show(sequence, result);
  window.scrollBy(0, top() - before);
}

// After a pin that no path can meet, the pins go back to `fallbackPins`.
async function tag(fallbackPins) {
  underWay?.abort();
  const { signal } = underWay = new AbortController();
  const text = byId('input').value;
  const chosen = model();
  if (!chosen) return;
  try {
    if (!text.trim()) throw new Error('');
    const sequence = formOf(chosen).read(text, chosen);
    if (view.pins.size) sequence.allowed = view.tokens.map((_, position) => view.pins.has(position) ? [view.pins.get(position)] : null);
    // Models differ in how many features they keep, so their own example is the measure.
    chosen.example_coverage ??= (await send([JSON.parse(chosen.example)], { coverage: true }, signal))[1].results[0].coverage;
    const [request, reply] = await send([sequence], { ...SHOWN_OPTIONS, nbest: Math.min(MOST_PATHS, settings.max_nbest) }, signal);
    if (reply.checksum !== chosen.checksum) return await lookAgain();
    if (reply.results[0].error) throw new Error(reply.results[0].error);
    call = { ...request, options: { confidence: true } };
    showError('');
    (fallbackPins ? showInPlace : show)(sequence, reply.results[0]);
  } catch (error) {
    if (signal.aborted) return;
    showError(error.message);
    if (fallbackPins) view.pins = fallbackPins;
    else clearResult();
    if (error instanceof Unreachable) setTimeout(lookAgain, SLOW_MS);
  }
  setStale(false);
}

function startOver() {
  Object.assign(view, { pins: new Map(), cursor: null, rows: null });
  underWay?.abort();
  setStale(true);
  clearTimeout(typing);
  typing = setTimeout(() => tag(), PAUSE_MS + byId('input').value.length / 50);
}

// The user's own text is kept for each model, through a reload too.
function chooseModel() {
  sessionStorage.setItem('model', byId('model').value);
  byId('hint').textContent = formOf(model()).hint(model());
  const text = sessionStorage.getItem(textKey()) ?? exampleOf(model());
  if (byId('input').value !== text) byId('input').value = text;
  byId('input').rows = Math.max(2, Math.min(8, text.split('\n').length));
  startOver();
}

function keepText() {
  if (!model()) return;
  sessionStorage.removeItem(textKey());
  try {
    sessionStorage.setItem(textKey(), byId('input').value);
  } catch {
    // It is more than the browser will keep.
  }
  startOver();
}

function showModels(given, ready) {
  [settings, models] = [given, ready];
  const names = models.map((each) => each.is_default ? each.name : `${each.name}, version ${each.version}`);
  const ofWords = (each) => takesText(each) && each.input.tokenizer !== 'characters';
  const choices = [names.indexOf(sessionStorage.getItem('model')), models.findIndex(ofWords), models.findIndex(takesText), 0];
  byId('model').replaceChildren(...names.map((name) => element('option', { value: name }, name)));
  byId('model').selectedIndex = choices.find((index) => index >= 0);
  chooseModel();
}

// Goes to the next place after the cursor at which the words start.
function findWord() {
  const wanted = byId('find').value.toLowerCase().replaceAll(' ', '');
  const { tokens, cursor } = view;
  for (let step = 1; wanted && step <= tokens.length; ++step) {
    const position = (cursor.position + step) % tokens.length;
    if (!tokens.slice(position, position + wanted.length).join('').toLowerCase().startsWith(wanted)) continue;
    view.moveTo(position);
    return byId('lattice').querySelector('th.chosen').scrollIntoView({ block: 'nearest', inline: 'center' });
  }
}

function showCommand(tool) {
  byId('copied').textContent = '';
  return byId('command').textContent = commandFor(tool, call, settings.grpc_port, !byId('token-field').hidden);
}

async function copy(tool) {
  const command = showCommand(tool);
  try {
    await navigator.clipboard.writeText(command);
    byId('copied').textContent = 'Copied.';
  } catch {
    // Browsers give the clipboard only to secure pages.
    getSelection().selectAllChildren(byId('command'));
    byId('copied').textContent = 'Selected; press Ctrl+C.';
  }
}

const lookAgain = watch(showModels, (error) => { showError(error.message); document.body.classList.add('stale'); });
byId('input').addEventListener('input', keepText);
byId('example').addEventListener('click', () => { if (model()) { sessionStorage.removeItem(textKey()); chooseModel(); } });
byId('find').addEventListener('keydown', ({ key }) => key === 'Enter' && findWord());
byId('model').addEventListener('change', chooseModel);
byId('token').addEventListener('change', lookAgain);
byId('unpin').addEventListener('click', () => { startOver(); byId('input').focus(); });
byId('all-labels').addEventListener('change', () => { view.rows = null; drawLattice(view); });
byId('earlier').addEventListener('click', () => view.moveTo(view.cursor.position - PAGE, view.cursor.label));
byId('later').addEventListener('click', () => view.moveTo(view.cursor.position + PAGE, view.cursor.label));
byId('copy-curl').addEventListener('click', () => copy('curl'));
byId('copy-grpcurl').addEventListener('click', () => copy('grpcurl'));
