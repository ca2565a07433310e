// How a sequence is typed for each kind of model.
const rowsOf = (text) => text.trim().split(/\s*\n\s*/).map((row) => row.split(row.includes('\t') ? /\t+/ : / +/));

const FORMS = {
  text: { hint: () => 'Type a sentence.', read: (text) => ({ text }), write: ({ text, tokens }) => text ?? tokens.join(' ') },
  tokens: {
    hint: () => 'Type tokens, with spaces between them.',
    read: (text) => ({ tokens: text.trim().split(/\s+/) }),
    write: ({ tokens }) => tokens.join(' '),
  },
  rows: {
    hint: ({ input }) => `Type a row for each token, of ${input.columns} cells with spaces or tabs between them.`,
    read(text, { input }) {
      const rows = rowsOf(text);
      const bad = rows.findIndex((row) => row.length !== input.columns);
      if (bad >= 0) throw new Error(`Row ${bad + 1} has ${rows[bad].length} cell${rows[bad].length === 1 ? '' : 's'}, but this model takes ${input.columns}.`);
      const [tokens, ...columns] = rows[0].map((_, column) => rows.map((row) => row[column]));
      return { tokens, columns };
    },
    write: ({ tokens, columns }) => tokens.map((token, i) => [token, ...columns.map((column) => column[i])].join('\t')).join('\n'),
  },
  json: {
    hint: ({ expects }) => `This model takes ${expects}, not a sentence. Give one sequence as JSON, like the example.`,
    read(text, model) {
      try {
        const sequence = JSON.parse(text);
        if (sequence?.constructor === Object) return sequence;
      } catch {
        // The parser's own message means nothing to someone who typed a sentence.
      }
      throw new Error(`That is not an object in JSON. This model takes ${model.expects}; press Example to see the form.`);
    },
    write: (sequence) => JSON.stringify(sequence),
  },
};

export function formOf({ input }) {
  if (input.named_features || input.dimension > 0 || input.columns === 0) return FORMS.json;
  if (input.columns > 1) return FORMS.rows;
  return input.tokenizer === 'none' ? FORMS.tokens : FORMS.text;
}

export const takesText = (model) => formOf(model) === FORMS.text;
export const exampleOf = (model) => formOf(model).write(JSON.parse(model.example));
