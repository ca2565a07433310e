// The heat map of marginals, with the best path drawn through it.
import { byId, element, percent } from './dom.js';

export const PAGE = 60;
const FEW_LABELS = 12;
const WORTH_SHOWING = 0.01;

const marginal = (view, position, label) =>
  Object.hasOwn(view.result.marginals[position], label) ? view.result.marginals[position][label] : 0;

// Rows are only ever added to a page, and at its foot, so that none moves under the pointer.
function shownLabels(view, positions) {
  if (view.labels.length <= FEW_LABELS || byId('all-labels').checked) return view.labels;
  const wanted = view.labels.filter((label) => label === view.cursor.label || positions.some(
    (position) => view.result.labels[position] === label || marginal(view, position, label) >= WORTH_SHOWING));
  const kept = view.rows?.first === positions[0] ? view.rows.labels : [];
  view.rows = { first: positions[0], labels: [...new Set([...kept, ...wanted])] };
  return view.rows.labels;
}

function cell(view, position, label) {
  const probability = marginal(view, position, label);
  const isBest = view.result.labels[position] === label;
  const isPinned = view.pins.get(position) === label;
  const isCursor = view.cursor.position === position && view.cursor.label === label;
  const description = `${view.tokens[position]} as ${label}: ${percent(probability)}${isBest ? ', best path' : ''}`;
  const node = element('td', {
    role: 'gridcell', tabindex: isCursor ? 0 : -1, title: description, 'aria-label': description,
    'aria-selected': isPinned, class: `${isBest ? 'best' : ''} ${isPinned ? 'pinned' : ''}`, '--p': probability,
  }, element('span', {}, isPinned ? 'pin' : isBest || probability >= WORTH_SHOWING ? String(Math.round(100 * probability)) : ''));
  node.addEventListener('click', () => view.togglePin(position, label));
  return node;
}

function drawPath(holder, table) {
  const origin = holder.getBoundingClientRect();
  const centres = [...table.querySelectorAll('td.best')]
    .sort((a, b) => a.cellIndex - b.cellIndex)
    .map((node) => node.getBoundingClientRect())
    .map((box) => `${box.x + box.width / 2 - origin.x},${box.y + box.height / 2 - origin.y}`);
  const [svg, line] = ['svg', 'polyline'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  line.setAttribute('points', centres.join(' '));
  svg.setAttribute('aria-hidden', 'true');
  svg.append(line);
  holder.append(svg);
}

function onKey(view, labels, event) {
  const { position, label } = view.cursor;
  const row = labels.indexOf(label);
  const moves = {
    ArrowLeft: [position - 1, row], ArrowRight: [position + 1, row], ArrowUp: [position, row - 1],
    ArrowDown: [position, row + 1], Home: [0, row], End: [Infinity, row],
    PageUp: [position - PAGE, row], PageDown: [position + PAGE, row],
  };
  if (event.key === 'Enter' || event.key === ' ') {
    view.togglePin(position, label);
  } else if (event.key in moves) {
    const [toPosition, toRow] = moves[event.key];
    view.moveTo(toPosition, labels[toRow] ?? label);
  } else {
    return;
  }
  event.preventDefault();
}

// Shows the page of positions that holds the cursor.
export function drawLattice(view) {
  const holder = byId('lattice');
  const hadFocus = holder.contains(document.activeElement);
  const first = view.cursor.position - view.cursor.position % PAGE;
  const positions = Array.from({ length: Math.min(PAGE, view.tokens.length - first) }, (_, i) => first + i);
  const labels = shownLabels(view, positions);
  const heading = (position) => {
    const node = element('th', { scope: 'col', class: position === view.cursor.position ? 'chosen' : '' }, view.tokens[position]);
    node.addEventListener('click', () => view.moveTo(position, view.result.labels[position]));
    return node;
  };
  const table = element('table', { role: 'grid', 'aria-labelledby': 'lattice-title' },
    element('thead', {}, element('tr', {}, element('td'), ...positions.map(heading))),
    element('tbody', {}, ...labels.map((label) => element('tr', {},
      element('th', { scope: 'row' }, element('div', {}, label)), ...positions.map((position) => cell(view, position, label))))));
  table.addEventListener('keydown', (event) => onKey(view, labels, event));
  holder.replaceChildren(table);
  drawPath(holder, table);
  if (hadFocus) table.querySelector('[tabindex="0"]').focus({ preventScroll: view.pins.size > 0 });
  byId('find').hidden = byId('earlier').hidden = byId('later').hidden = view.tokens.length <= PAGE;
  byId('earlier').disabled = first === 0;
  byId('later').disabled = first + PAGE >= view.tokens.length;
  byId('all-labels').parentElement.hidden = view.labels.length <= FEW_LABELS;
}
